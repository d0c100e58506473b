package custom

import (
	"encoding/json"
	"testing"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// FuzzCustomTools checks that a file is refused by name, or gives tools that a client can list and that custom-tools.json can hold.
func FuzzCustomTools(f *testing.F) {
	f.Add(false, `{"tools":[{"id":"sum","name":"Sum","handler":"math::sum","return_type":"number","parameters":[
		{"name":"a","type":"number","required":true},{"name":"b","type":"array","default":"[1]"},{"name":"c","type":"boolean","default":"yes"}]},{"id":"x","extra":1}]}`)
	f.Add(true, "# Tools\n\n## Sum\n- **ID**: `sum`\n- Category: math\n- **Handler**: ./sum.sh\n\n### Parameters\n"+
		"- **a** (number, required): one\n  more\n* b (object; default: {}) – two\n\n### Returns\nA number\n\nProse\n---\n```\n## no\n```\n> - ID: q\n")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, isMarkdown bool, source string) {
		load := LoadJSON
		if isMarkdown {
			load = LoadMarkdown
		}
		tools, _, err := load(testkit.Write(t, dir, "custom-tools", source))
		if err != nil {
			testkit.Has(t, err.Error(), "custom-tools")
			return
		}
		ids := map[string]bool{}
		for _, tool := range tools {
			if ids[tool.ID] || !validName().MatchString(tool.ID) {
				t.Errorf("a tool has the id %q", tool.ID)
			}
			ids[tool.ID] = true
			testkit.Equal(t, len(tool.inputSchema().Properties), len(tool.Parameters))
			_, err := json.Marshal([]*schema.Schema{tool.inputSchema(), tool.outputSchema()})
			testkit.OK(t, err)
		}
		if len(tools) == 0 {
			return
		}
		written, err := json.Marshal(file{tools})
		testkit.OK(t, err)
		again, _, err := LoadJSON(testkit.Write(t, dir, "custom-tools", string(written)))
		testkit.OK(t, err)
		rewritten, err := json.Marshal(file{again})
		testkit.OK(t, err)
		testkit.Equal(t, string(rewritten), string(written))
	})
}
