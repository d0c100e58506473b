package definition

import (
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

// A test that returns before its assertions passes under every runner, so only its text shows that it has been turned off.

var (
	// exitStatement matches a line that ends a test with no failure. It captures a condition before the exit, or after it.
	exitStatement = text.LazyRegexp(`^(?:((?:if|unless)\b.*?)\s*[{:;]?\s*(?:then\s+)?)?\b(?:return(?: Ok\(\(\)\)| None| 0)?|exit 0);?\s*(?:\}|fi)?(?:\s*((?:if|unless)\b.*))?\s*(?:(?://|#).*)?$`)
	// fixedCondition matches one that does not depend on the code under test.
	fixedCondition = text.LazyRegexp(`(?i)^(?:if|unless)[\s(!]*(?:not )?(?:true|false|\d+(?: ?[=!<>]=* ?\d+)?)[\s){:;]*(?:then)?$|getenv|environ|\benv\b|GOOS|GOARCH|\bplatform\b|testing\.Short`)
)

// An exit is a statement that ends a test early.
type exit struct {
	test, line string
	// always says that whether it does so does not depend on the code under test.
	always bool
}

// AddsExit reports whether a file's later version has a new way for an earlier test to end with no failure.
func AddsExit(name, before, after string) bool { return len(newExits(name, before, after)) > 0 }

// newExits returns those of the tests that both versions of a file have.
func newExits(name, before, after string) (added []exit) {
	earlier, tests := exitsIn(name, before)
	later, _ := exitsIn(name, after)
	for _, e := range without(later, earlier, func(e exit) exit { return exit{test: e.test, always: e.always} }) {
		if tests[e.test] {
			added = append(added, e)
		}
	}
	return added
}

func exitsIn(name, content string) (exits []exit, tests map[string]bool) {
	syntax, known := syntaxOf(name)
	if !known {
		return nil, nil
	}
	content, tests = syntax.ignored().ReplaceAllString(content, ""), map[string]bool{}
	for _, match := range syntax.declaration().FindAllStringSubmatchIndex(content, -1) {
		test := syntax.testName(content, match)
		tests[test] = true
		body := bodyAt(content, match[1])
		for i, line := range body {
			parts := exitStatement().FindStringSubmatch(line.text)
			if parts == nil || i == 0 {
				continue
			}
			e := exit{test: test, line: line.text, always: fixedCondition().MatchString(parts[1] + parts[2])}
			if above := body[i-1]; parts[1]+parts[2] == "" && above.indent < line.indent && fixedCondition().MatchString(above.text) && strings.HasPrefix(above.text, "if") {
				e.always, e.line = true, above.text+" "+line.text
			} else if parts[1]+parts[2] == "" { // what follows it in the same block can never run
				e.always = i+1 < len(body) && body[i+1].indent == line.indent && !strings.HasPrefix(body[i+1].text, "}")
			}
			exits = append(exits, e)
		}
	}
	return exits, tests
}

type indentedLine struct {
	indent int
	text   string
}

// bodyAt returns the line with an offset, and those after it that are indented more. It leaves out blank lines.
func bodyAt(content string, offset int) (body []indentedLine) {
	for whole := range strings.Lines(content[strings.LastIndexByte(content[:offset], '\n')+1:]) {
		line := indentedLine{len(whole) - len(strings.TrimLeft(whole, " \t")), strings.TrimSpace(whole)}
		switch {
		case line.text == "":
		case len(body) == 0 || line.indent > body[0].indent || line.text[0] == '{' || line.text[0] == ')':
			body = append(body, line)
		default:
			return body
		}
	}
	return body
}
