package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestValidateFailsOnAnyFileThatTheDaemonWouldRead(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{"mcp-servers.yaml", "servers:\n  - id: a\n   command: x", "mcp-servers.yaml is not valid"},
		{"mcp-servers.yaml", "mcpServers:\n  a:\n    command: x\n    Command: y", "mcpServers.a.Command is given twice, on lines 3 and 4"},
		{"mcp-servers.yaml", "servers:\n- id: a\n  url: x\n  headers:\n    X-Key: a\n    x-key: b", "on lines 5 and 6"},
		{"mcp-servers.yaml", "servers: [{id: a, command: '${WORD}'}]", "line 1 of .env is not UTF-8"},
		{"mcp-servers.json", "{\"mcpServers\": {\"a\": {\"command\": \"x\"},\n\"a\": {\"command\": \"y\"}}}", "on lines 1 and 2"},
		{"permissions.json", "{\"permissions\": [{\"pattern\": \"*\", \"level\": \"deny\",\n\"level\": \"allow\"}]}", "on lines 1 and 2"},
		{"custom-tools.json", `{"tools": [{"id": "a b"}]}`, "custom-tools.json:1"},
		{"custom-tools.md", "## A\n- ID: a\n- Description: caf\xe9", "custom-tools.md: line 3 is not UTF-8"},
		{"custom-tools.md", "## A\n- ID: a\n- id: b", `custom-tools.md:3: the section "A" has a second id, after that on line 2`},
		{"workflows/a.yaml", "name: a\ntasks: [{id: a, command: echo caf\xe9}]", "a.yaml: line 2 is not UTF-8"},
		{"workflows/a.yaml", "name: a\ntasks: [{id: a, name: A, runtime: cloude}]", "a.yaml:2: step a has the runtime"},
		{"workflows/a.json", "{\"name\": \"a\", \"tasks\": [{\"id\": \"a\", \"command\": \"x\",\n\"Command\": \"y\"}]}", "on lines 1 and 2"},
	} {
		root := t.TempDir()
		testkit.Write(t, root, ".env", "WORD=caf\xe9")
		testkit.Write(t, root, ".claude-flow/"+c.file, c.content)
		r := runCLI(t, "config", "validate", "--dir", root)
		testkit.Has(t, r.stderr, c.want)
		testkit.Equal(t, r.status, 1)
	}
}

func TestValidateNamesEveryBrokenFileAtOnce(t *testing.T) {
	root := t.TempDir()
	testkit.Write(t, root, "claude-flow.config.json", `{"mcp": {"port": "many"}}`)
	testkit.Write(t, root, ".claude-flow/mcp-servers.yaml", "servers: [{id: a}]")
	testkit.Write(t, root, ".claude-flow/workflows/a.yaml", "name: a")
	r := runCLI(t, "config", "validate", "--dir", root, "--json")
	testkit.Has(t, r.stdout, `"valid": false`, "mcp.port must be", "mcp-servers.yaml:1", "a.yaml: Missing required field: tasks")
	testkit.Equal(t, r.status, 1)
}

func TestValidateNeedsNoTrustAndStartsNothing(t *testing.T) {
	root := t.TempDir()
	testkit.Write(t, root, "claude-flow.config.json", `{"orchestrator": {"taskTimeout": 3600}, "runtimes": {"mine": {"kind": "command", "command": "true"}}}`)
	testkit.Write(t, root, ".claude-flow/mcp-servers.yaml", "servers: [{id: a, command: touch, args: [started], timeout_ms: 300}]")
	testkit.Write(t, root, ".claude-flow/workflows/a.yaml", "name: a\ntasks: [{id: a, name: A, runtime: mine}]")
	testkit.Git(t, root, "init", "-q")
	testkit.Git(t, root, "add", ".")
	testkit.Commit(t, root, "README", "")
	testkit.Git(t, root, "remote", "add", "origin", t.TempDir())
	r := runCLI(t, "config", "validate", "--dir", root)
	testkit.Has(t, r.stderr, "orchestrator.taskTimeout is only 3.6s", "the time-out of a is only 300ms", "claude-flow trust")
	testkit.Equal(t, r.status, 0)
	_, err := os.Stat(filepath.Join(root, "started"))
	testkit.Equal(t, os.IsNotExist(err), true)
}
