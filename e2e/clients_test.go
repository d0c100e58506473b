package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestTheTypeScriptSDK(t *testing.T) {
	t.Parallel()
	node, p := testkit.Tool(t, "bin/node"), newProject(t)
	source, err := os.ReadFile("testdata/sdk-client.mts")
	testkit.OK(t, err)
	testkit.Write(t, p.dir, "client.mts", string(source))
	testkit.Write(t, p.dir, "claude-flow.config.json", `{"runtimes":{"r":{"kind":"command","command":"cat"}},"orchestrator":{"defaultRuntime":"r"}}`)
	testkit.OK(t, os.Symlink(testkit.Tool(t, "node_modules"), filepath.Join(p.dir, "node_modules")))
	for _, target := range []func() string{func() string { return binary }, func() string { return p.startWithPublicPort() + "/mcp" }} {
		got := testkit.Parse(p.must(node, "--experimental-strip-types", "client.mts", target()))
		testkit.Has(t, strings.Join(got.Column("tools", "name"), " "), "agentsSpawn", "tasksCreate")
		testkit.Equal(t, got.Text("status.task.status")+" "+got.Text("failure.isError"), "completed true")
		testkit.Has(t, got.Text("resource.contents.0.text"), "Say this back")
		testkit.Equal(t, got.Column("prompts", "name"), []string{"plan", "review", "summarise"})
	}
}

func TestMCPInspector(t *testing.T) {
	t.Parallel()
	node, inspector := testkit.Tool(t, "bin/node"), testkit.Tool(t, "node_modules/.bin/mcp-inspector")
	p := newProject(t, "PATH="+filepath.Dir(node)+":"+os.Getenv("PATH"))
	testkit.Write(t, p.dir, "claude-flow.config.json", `{"mcp":{"toolsets":["agents","tasks","memory","workflow","system","config","terminal","extras"]}}`)
	for _, target := range [][]string{{p.startWithPublicPort() + "/mcp"}, {binary, "mcp"}} {
		inspect := func(args ...string) testkit.Value {
			r := p.run(p.command(inspector, slices.Concat([]string{"--cli"}, target, args)...))
			testkit.Equal(t, r.stderr+strconv.Itoa(r.status), "0")
			return testkit.Parse(r.stdout)
		}
		testkit.Has(t, strings.Join(inspect("--method", "tools/list", "--strict").Column("tools", "name"), " "), "agentsSpawn", "queryDb")
		spawned := inspect("--method", "tools/call", "--tool-name", "agentsSpawn", "--tool-arg", "type=researcher", "name=Ada", "priority=7")
		testkit.Equal(t, spawned.Text("structuredContent.profile.priority"), "7")
	}
}

func TestClaudeCodeAsAClient(t *testing.T) {
	t.Parallel()
	p := projectWithClaude(t, func(turn testkit.Turn) testkit.Reply {
		testkit.Has(t, strings.Join(turn.Tools, " "), "mcp__flow__tasksCreate", "mcp__flow__workflowExecute")
		return nextReply(turn,
			testkit.Reply{Tool: "mcp__flow__agentsSpawn", Input: testkit.JSON(`{"type":"researcher","name":"Ada"}`)},
			testkit.Reply{Tool: "mcp__flow__agentsList", Input: testkit.JSON(`{}`)},
			testkit.Reply{Text: strings.Join(turn.Results[min(1, len(turn.Results)):], "")},
		)
	})
	p.env = append(p.env, "ENABLE_TOOL_SEARCH=false") // or the model would be shown the tools only once it had searched for them
	for i, server := range []json.RawMessage{testkit.JSON(`{"type":"http","url":%s}`, p.startWithPublicPort()+"/mcp"), testkit.JSON(`{"command":%s,"args":["mcp"]}`, binary)} {
		said := p.must(testkit.Tool(t, "node_modules/.bin/claude"), "-p", "go", "--strict-mcp-config", "--allowedTools", "mcp__flow",
			"--mcp-config", string(testkit.JSON(`{"mcpServers":{"flow":%s}}`, server)))
		testkit.Has(t, said, `"name":"Ada"`, fmt.Sprintf(`"total":%d`, i+1))
	}
}
