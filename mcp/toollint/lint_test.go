package toollint_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp/toollint"
)

const list = `{"jsonrpc": "2.0", "id": 1, "result": {"tools": [
{"name": "good", "title": "T", "description": "d", "outputSchema": {"type": "object"}, "inputSchema": {"type": "object",
  "properties": {"openapi": {"type": "string", "description": "d"}, "required": {"description": "d", "default": {"required": ["x"]}}},
  "anyOf": [{"required": ["openapi"]}], "x-spec": {"openapi": "3.1.0"}}},
{"name": "bad_name", "description": " ", "inputSchema": []},
{"name": "good", "title": "<T>", "title": "U", "description": "d", "outputSchema": {},
  "inputSchema": {"type": "object", "properties": {"a": {}},
  "x-spec": {"openapi": "2.0", "components": {"schemas": {"Pet": {"required": ["id"]}}}}}}
]}}`

func lint(t *testing.T, source, naming, failOn, format string, rules ...string) (toollint.Report, string) {
	t.Helper()
	linter, err := toollint.New(naming, failOn, format, rules)
	testkit.OK(t, err)
	report, err := linter.Check("tools.json", []byte(source))
	testkit.OK(t, err)
	var out strings.Builder
	testkit.OK(t, linter.Write(&out, report))
	return report, out.String()
}

func TestEachRule(t *testing.T) {
	report, _ := lint(t, list, "camel", "error", "text")
	var got []string
	for _, f := range report.Findings {
		got = append(got, fmt.Sprint(f.Line, " ", f.Severity, " ", f.Rule))
	}
	testkit.Equal(t, got, []string{
		"5 error name-style", "5 error description", "5 error input-schema", "5 warning title", "5 warning output-schema",
		"6 error duplicate-key", "6 error duplicate-key", "8 error openapi-version", "8 error required-property", "7 info property-description",
	})
}

func TestRulesCanBeRegradedAndTheThresholdSet(t *testing.T) {
	const untitled = `[{"name": "get_it", "description": "d", "inputSchema": {"type": "object"}, "outputSchema": {}}]`
	for options, want := range map[string]bool{
		"camel error": true, "snake error": false, "snake warning": true, "camel never": false,
		"snake error title=error": true, "snake info title=off": false, "camel error name-style=info": false,
	} {
		words := strings.Fields(options)
		report, _ := lint(t, untitled, words[0], words[1], "text", words[2:]...)
		testkit.Equal(t, fmt.Sprint(options, report.Failed), fmt.Sprint(options, want))
	}
	_, err := toollint.New("camel", "error", "text", []string{"titel=off"})
	testkit.Fails(t, err, `no rule "titel"`)
}

func TestFormats(t *testing.T) {
	_, out := lint(t, list, "camel", "error", "text")
	testkit.Has(t, out, `tools.json:5: warning: "bad_name": it has no title [title]`, "3 tools: 7 errors, 2 warnings, 1 info")

	var report toollint.Report
	want, out := lint(t, list, "camel", "error", "json")
	testkit.OK(t, json.Unmarshal([]byte(out), &report))
	testkit.Equal(t, report, want)

	var suite struct {
		Tests    int      `xml:"tests,attr"`
		Failures []string `xml:"testcase>failure"`
	}
	_, out = lint(t, list, "camel", "error", "junit")
	testkit.OK(t, xml.Unmarshal([]byte(out), &suite))
	testkit.Equal(t, [2]int{suite.Tests, len(suite.Failures)}, [2]int{2, 2})

	var sarif struct {
		Version string
		Runs    []struct {
			Results []struct{ RuleID, Level string }
		}
	}
	_, out = lint(t, list, "camel", "error", "sarif")
	testkit.OK(t, json.Unmarshal([]byte(out), &sarif))
	testkit.Equal(t, sarif.Version, "2.1.0")
	testkit.Equal(t, sarif.Runs[0].Results[9], struct{ RuleID, Level string }{"property-description", "note"})
}
