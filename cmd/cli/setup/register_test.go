package setup_test

import (
	"testing"

	"github.com/claudeflow/claude-flow/cmd/cli/setup"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

var self = setup.Server{Command: "/new/claude-flow", Args: []string{"mcp", "--dir", "/project"}}

func TestRegisteringTwiceChangesNothing(t *testing.T) {
	for _, editor := range setup.Editors() {
		root := t.TempDir()
		for _, action := range []string{"created", "kept"} {
			outcome, err := setup.Register(root, editor, self)
			testkit.OK(t, err)
			testkit.Equal(t, outcome.Action, action)
			testkit.Has(t, read(t, root, outcome.File), `"/new/claude-flow"`)
		}
	}
}

func TestRegisteringKeepsTheRestOfTheFile(t *testing.T) {
	for name, c := range map[string]struct {
		editor, file, before string
		after                []string
	}{
		"comments, tabs and line endings": {
			"claude", ".mcp.json", "{\r\n\t\"mcpServers\": {\r\n\t\t\"db\": {} // mine\r\n\t}\r\n}",
			[]string{"\"db\": {}, // mine\r\n\t\t\"claude-flow\": {\r\n\t\t\t\"command\""},
		},
		"npm's program of the same name": {
			"claude", ".mcp.json", `{"mcpServers":{"claude-flow":{"command":"npx"}}}`,
			[]string{`"claude-flow":{"command":"npx"}`, `"claude-flow-go"`},
		},
		"the arguments of an entry that has moved": {
			"claude", ".mcp.json", `{"mcpServers":{"claude-flow":{"command":"/old/claude-flow","args":["mcp","--toolsets","tasks","--dir","/old"]}}}`,
			[]string{`"/new/claude-flow"`, `"--toolsets"`, `"/project"`},
		},
		"other TOML": {
			"codex", ".codex/config.toml", "model = 'x' # mine\n",
			[]string{"model = 'x' # mine\n\n[mcp_servers.claude-flow]\ncommand = \"/new/claude-flow\"\n"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			testkit.Write(t, root, c.file, c.before)
			outcome, err := setup.Register(root, c.editor, self)
			testkit.OK(t, err)
			testkit.Equal(t, outcome.Action, "updated")
			testkit.Has(t, read(t, root, c.file), c.after...)
			testkit.Lacks(t, read(t, root, c.file), "/old")
		})
	}
}

func TestAFileThatCannotBeEditedIsLeftAlone(t *testing.T) {
	for _, c := range []struct{ editor, file, content string }{
		{"claude", ".mcp.json", `{"mcpServers":`},
		{"claude", ".mcp.json", `null`},
		{"codex", ".codex/config.toml", "[mcp_servers.claude-flow]\ncommand = '/old/claude-flow'\nargs = ['mcp']\n"},
	} {
		root := t.TempDir()
		testkit.Write(t, root, c.file, c.content)
		_, err := setup.Register(root, c.editor, self)
		testkit.Fails(t, err, "left as it is")
		testkit.Equal(t, read(t, root, c.file), c.content)
	}
}
