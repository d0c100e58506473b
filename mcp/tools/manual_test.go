package tools_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/mcp/tools"
)

var update = flag.Bool("update", false, "write docs/tools.md")

func TestTheManualIsCurrent(t *testing.T) {
	path, want := filepath.Join(testkit.Root(), "docs", "tools.md"), manual(new(tools.Toolsets).Catalog())
	if *update {
		testkit.OK(t, os.WriteFile(path, []byte(want), 0o644))
	}
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Error("docs/tools.md is stale; run: go test ./mcp/tools -update")
	}
}

type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func manual(catalog pipeline.Catalog) string {
	var p page
	p.line("# Tools\n\n<!-- Made from mcp/tools by: go test ./mcp/tools -update -->\n")
	p.line("Call each by its name as a direct method, or through `tools/call`. Every result also has a `timestamp`.")
	p.line("An argument in bold is required. [Protocol](protocol.md) has the errors, and `tools/schema` the whole schemas.\n")
	p.line("| Method | MCP tool | Permission |\n|---|---|---|")
	for _, tool := range catalog.Tools {
		listed := "`" + tool.StyledName("camel") + "`"
		if tool.Unlisted {
			listed = "none"
		} else if tool.ForAttempts {
			listed += ", listed for agents only"
		}
		p.line("| [`%s`](#%s) | %s | `%s` |", tool.Name, strings.ToLower(strings.ReplaceAll(tool.Name, "/", "")), listed, tool.Permission)
	}
	for _, tool := range catalog.Tools {
		p.tool(tool)
	}
	p.line("\n## Resources\n\nEach can be subscribed to.\n\n| URI | Holds | Permission |\n|---|---|---|")
	for _, r := range catalog.Resources {
		p.line("| `%s` | %s | `%s` |", r.URI, r.Description, r.Permission)
	}
	p.line("\n## Prompts\n\n| Prompt | Argument | Does |\n|---|---|---|")
	for _, prompt := range catalog.Prompts {
		p.line("| `%s` | `%s` | %s |", prompt.Name, prompt.Argument, prompt.Description)
	}
	return p.String()
}

func (p *page) tool(tool *pipeline.Tool) {
	p.line("\n## %s\n\n%s\n\n```sh\nclaude-flow mcp-call %[1]s '%[3]s'\n```", tool.Name, tool.Description, tool.Example)
	if len(tool.Input.PropertyOrder) > 0 {
		p.line("\n| Argument | Type | Meaning |\n|---|---|---|")
	}
	for _, name := range tool.Input.PropertyOrder {
		shown, property := "`"+name+"`", tool.Input.Properties[name]
		if slices.Contains(tool.Input.Required, name) {
			shown = "**" + shown + "**"
		}
		p.line("| %s | %s | %s |", shown, typeName(property), property.Description)
	}
	p.line("\nReturns `%s`.", strings.Join(tool.OutputSchema().PropertyOrder, "`, `"))
	if tool.Errors != "" && !strings.HasPrefix(tool.Errors, "none") {
		p.line("Errors: %s", tool.Errors)
	}
}

func typeName(s *schema.Schema) string {
	switch {
	case schema.IsDuration(s):
		return "duration"
	case s.Enum != nil:
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Enum), "[]"), " ", ", ")
	case s.Minimum != nil && s.Maximum != nil:
		return fmt.Sprint(*s.Minimum, " to ", *s.Maximum)
	case s.Type == "array":
		return "list"
	}
	return cmp.Or(s.Format, s.Type)
}
