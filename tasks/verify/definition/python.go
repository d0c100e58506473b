package definition

import (
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

// A pythonItem is a module, class or function.
type pythonItem struct {
	// name is qualified, and "" for the module.
	name string
	// span includes the decorators.
	span
	// doc is the docstring, or an empty span where one would go.
	doc    span
	indent string // of the body
	isTest bool
}

var (
	pythonDefinition = text.LazyRegexp(`^(?:async\s+)?(def|class)\s+(\w+)`)
	pythonDocstring  = text.LazyRegexp(`^[rRuU]?["']`)
)

// pythonStatements returns the logical lines, without indentation, comments and blank lines.
func pythonStatements(content string) []span {
	var statements []span
	start, end, depth := -1, 0, 0
	for i := 0; i < len(content); i++ {
		switch ch := content[i]; ch {
		case '#':
			i += strings.IndexByte(content[i:]+"\n", '\n') - 1
		case '\n':
			if depth <= 0 && start >= 0 {
				statements, start, depth = append(statements, span{start, end}), -1, 0
			}
		case ' ', '\t', '\r':
		case '\\':
			i++
		default:
			if start < 0 {
				start = i
			}
			switch ch {
			case '(', '[', '{':
				depth++
			case ')', ']', '}':
				depth--
			case '"', '\'':
				quote := content[i : i+1]
				if strings.HasPrefix(content[i:], quote+quote+quote) {
					quote = content[i : i+3]
				}
				i = endOfString(content, i+len(quote), quote) - 1
			}
			end = i + 1
		}
	}
	if start >= 0 {
		statements = append(statements, span{start, end})
	}
	return statements
}

// endOfString returns the index after the quote that closes a string with backslash escapes.
func endOfString(content string, i int, quote string) int {
	for ; i < len(content); i++ {
		if content[i] == '\\' {
			i++
		} else if strings.HasPrefix(content[i:], quote) {
			return i + len(quote)
		}
	}
	return len(content)
}

func parsePython(content string) []pythonItem {
	statements := pythonStatements(content)
	indentOf := func(s span) string { return content[strings.LastIndexByte(content[:s.start], '\n')+1 : s.start] }
	withBody := func(item pythonItem, first span) pythonItem {
		item.doc, item.indent = span{first.start, first.start}, indentOf(first)
		if pythonDocstring().MatchString(first.of(content)) {
			item.doc = first
		}
		return item
	}
	if len(statements) == 0 {
		return nil
	}
	items := []pythonItem{withBody(pythonItem{span: span{0, len(content)}}, statements[0])}
	for i, statement := range statements {
		match := pythonDefinition().FindStringSubmatch(statement.of(content))
		if match == nil {
			continue
		}
		first, last := i, i
		for first > 0 && content[statements[first-1].start] == '@' {
			first--
		}
		for last+1 < len(statements) && len(indentOf(statements[last+1])) > len(indentOf(statement)) {
			last++
		}
		item := pythonItem{span: span{statements[first].start, statements[last].end}}
		for _, outer := range items {
			if outer.end >= item.end {
				item.name = outer.name + "." + match[2]
			}
		}
		// Overloads and a property's setter share a name.
		for slices.ContainsFunc(items, func(other pythonItem) bool { return other.name == item.name }) {
			item.name += "'"
		}
		item.isTest = indentOf(statement) == "" && (strings.HasPrefix(strings.ToLower(match[2]), "test") || strings.Contains(statement.of(content), "TestCase") ||
			strings.Contains(content[item.start:statement.start], "fixture"))
		if last > i {
			item = withBody(item, statements[i+1])
		}
		items = append(items, item)
	}
	return items
}

// definesPythonCode reports whether a file has a public function or class that is no test.
func definesPythonCode(content string) bool {
	return slices.ContainsFunc(parsePython(content), func(item pythonItem) bool {
		return strings.Count(item.name, ".") == 1 && !item.isTest && !strings.HasPrefix(item.name, "._")
	})
}

// doctests returns a docstring's examples and their expected output.
func doctests(docstring string) []string {
	var lines []string
	inExample := false
	for line := range strings.Lines(strings.Trim(strings.TrimLeft(docstring, "rRuU"), `"'`)) {
		line = strings.TrimSpace(line)
		if inExample = line != "" && (inExample || strings.HasPrefix(line, ">>>")); inExample {
			lines = append(lines, line)
		}
	}
	return lines
}

// restorePython puts back the docstrings whose examples changed, and the test functions of a file that a runner loads.
func (c *comparison) restorePython(name, before, after string) (string, error) {
	base, work := parsePython(before), parsePython(after)
	var splices []splice
	var wanted, have []string
	for _, item := range work {
		if item.isTest && c.tests.reported[name] && c.base.has(name) {
			have = append(have, item.of(after))
		}
		at := slices.IndexFunc(base, func(old pythonItem) bool { return old.name == item.name })
		if at < 0 || slices.Equal(doctests(base[at].doc.of(before)), doctests(item.doc.of(after))) || item.name != "" && item.indent == "" {
			continue
		}
		docstring := base[at].doc.of(before)
		if docstring == "" {
			docstring = `"""No examples."""` // it may be the whole body
		} else if item.doc.start == item.doc.end {
			docstring += "\n" + item.indent
		}
		splices = append(splices, splice{item.doc, docstring})
	}
	for _, item := range base {
		if item.isTest && c.tests.reported[name] {
			wanted = append(wanted, item.of(before))
		}
	}
	if !slices.Equal(wanted, have) {
		// They go where the work's first was, since `unittest.main()` at the end must come after them.
		tests := strings.Join(wanted, "\n\n\n")
		for _, item := range work {
			if item.isTest {
				splices, tests = append(splices, splice{item.span, tests}), ""
			}
		}
		if tests != "" {
			splices = append(splices, insertion(len(after), "\n\n"+tests+"\n"))
		}
	}
	return applySplices(after, splices), nil
}
