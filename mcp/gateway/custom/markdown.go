package custom

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	gtext "github.com/yuin/goldmark/text"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/text"
)

var (
	// field is a bullet such as "**ID**: x", and parameterLine one such as "**a** (number, required): text". The emphasis may be left out.
	field         = text.LazyRegexp("(?s)^[*_`]*([\\pL][\\pL _-]*?)[*_`]*\\s*[:：][*_]*\\s*(.*)$")
	parameterLine = text.LazyRegexp("(?s)^(?:\\*\\*|__|[*`])*([^\\s*`(]+?)(?:\\*\\*|__|[*`])*\\s*\\(([^)]*)\\)[*_]*\\s*[:–—-]?\\s*(.*)$")
	typeWord      = text.LazyRegexp(`(?i)\b(string|number|boolean|object|array)\b`)
	defaultOption = text.LazyRegexp(`(?i)\bdefault\s*[:= ]\s*(.*)$`)
)

// markdownParser converts the sections of custom-tools.md to the structure of custom-tools.json, and records their line numbers.
type markdownParser struct {
	source  []byte
	remarks *document.Diagnostics
	tools   []any
	// tool is the section being read, and subsection is the normalized heading of its current subsection.
	tool       map[string]any
	subsection string
	// listed is set once tool has been added to tools. A section with none of a tool's fields is prose.
	listed bool
}

// LoadMarkdown reads custom-tools.md.
func LoadMarkdown(path string) ([]Tool, []string, error) {
	source, err := document.ReadText(path)
	if err != nil {
		return nil, nil, err
	}
	if err := document.CheckUTF8(source); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", filepath.Base(path), err)
	}
	source = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(string(source)))
	m := &markdownParser{source: source, remarks: &document.Diagnostics{Path: path, Lines: document.Lines{}}, tools: []any{}}
	_ = ast.Walk(goldmark.DefaultParser().Parse(gtext.NewReader(source)), m.visit) // visit returns no error
	if len(m.tools) == 0 && len(bytes.TrimSpace(source)) > 0 {
		m.remarks.Warn("", "the file describes no tool; each is a ## section with bullets such as - **ID**: name")
	}
	return decode(m.remarks, map[string]any{"tools": m.tools})
}

func (m *markdownParser) visit(node ast.Node, entering bool) (ast.WalkStatus, error) {
	if !entering || node.Type() != ast.TypeBlock || node.Lines().Len() == 0 {
		return ast.WalkContinue, nil
	}
	content := strings.Join(strings.Fields(string(node.Lines().Value(m.source))), " ")
	line := 1 + bytes.Count(m.source[:node.Lines().At(0).Start], []byte("\n"))
	heading, isHeading := node.(*ast.Heading)
	switch {
	case isHeading && heading.Level <= 2:
		m.tool, m.subsection, m.listed = nil, "", false
		if heading.Level == 2 {
			m.tool = map[string]any{"name": content}
		}
	case m.tool == nil, node.Kind() != ast.KindParagraph && node.Kind() != ast.KindTextBlock && !isHeading:
	case isHeading:
		m.subsection = schema.Fold(strings.Trim(content, "*_: "))
	case m.subsection == "parameters" && node.Parent().Kind() == ast.KindListItem:
		m.parameter(content, line)
	case m.subsection == "parameters" && strings.HasPrefix(content, "|"):
		m.remarks.Problem(m.locate("parameters", line), "write each parameter as a bullet, such as - **a** (number, required): text, and not as a table")
	case !strings.HasPrefix(m.subsection, "return") && node.Parent().Kind() == ast.KindListItem && m.listed && looksLikeParameter(content):
		m.remarks.Problem(m.locate("parameters", line), "this looks like a parameter, but is not under the heading ### Parameters")
	case m.subsection == "returns" || m.subsection == "return":
		if word := typeWord().FindString(content); word != "" && m.tool["return_type"] == nil {
			m.tool["return_type"] = word
			m.locate("return_type", line)
		}
	case node.Parent().Kind() == ast.KindListItem:
		m.field(content, line)
	}
	return ast.WalkSkipChildren, nil
}

func looksLikeParameter(content string) bool {
	match := parameterLine().FindStringSubmatch(content)
	return match != nil && typeWord().MatchString(match[2])
}

// locate records the line of one of the section's fields, and returns the field's path. It also adds the section to tools.
func (m *markdownParser) locate(key string, line int) string {
	if !m.listed {
		m.tools = append(m.tools, m.tool)
		m.listed = true
		m.remarks.Lines.Set(fmt.Sprintf("tools[%d]", len(m.tools)-1), line)
	}
	path := fmt.Sprintf("tools[%d].%s", len(m.tools)-1, key)
	m.remarks.Lines.Set(path, line)
	return path
}

func (m *markdownParser) field(content string, line int) {
	match := field().FindStringSubmatch(content)
	if match == nil {
		return
	}
	switch key, value := schema.Fold(match[1]), match[2]; key {
	case "id", "handler", "category", "description", "sandbox":
		earlier := m.remarks.Lines.Of(fmt.Sprintf("tools[%d].%s", len(m.tools)-1, key))
		if at := m.locate(key, line); m.tool[key] != nil {
			m.remarks.Problem(at, "the section %q has a second %s, after that on line %d; begin each tool with a ## heading", m.tool["name"], match[1], earlier)
		}
		m.tool[key] = value
		if key != "description" && strings.HasPrefix(value, "`") {
			m.tool[key] = strings.Trim(value, "` ")
		}
		if key == "sandbox" {
			m.sandbox(strings.Trim(value, "` "), line)
		}
	}
}

func (m *markdownParser) sandbox(written string, line int) {
	value, _ := document.Parse([]byte(written))
	if _, isMap := value.(map[string]any); !isMap {
		m.remarks.Problem(m.locate("sandbox", line), "the sandbox must be written as - **Sandbox**: `{write: [reports]}`, not %q", text.FirstLine(written, 60))
		value = map[string]any{}
	}
	m.tool["sandbox"] = value
}

func (m *markdownParser) parameter(content string, line int) {
	list, _ := m.tool["parameters"].([]any)
	match := parameterLine().FindStringSubmatch(content)
	if strings.EqualFold(strings.Trim(content, "*_. "), "none") {
		return
	}
	path := m.locate(fmt.Sprintf("parameters[%d]", len(list)), line)
	if match == nil {
		m.remarks.Problem(path, "a parameter must be written as - **a** (number, required): text, not %q", text.FirstLine(content, 60))
		return
	}
	p := map[string]any{"name": match[1], "description": match[3]}
	options := match[2]
	if at := defaultOption().FindStringSubmatchIndex(options); at != nil {
		p["default"] = strings.Trim(options[at[2]:], "`\"' ")
		options = options[:at[0]]
	}
	for option := range strings.FieldsFuncSeq(options, func(r rune) bool { return strings.ContainsRune(",; `", r) }) {
		option = strings.ToLower(option)
		switch {
		case option == "required" || option == "optional":
			p["required"] = option == "required"
		case p["type"] == nil:
			p["type"] = option
		default:
			m.remarks.Problem(path, "%q must be required, optional or default: VALUE", option)
		}
	}
	m.tool["parameters"] = append(list, p)
}
