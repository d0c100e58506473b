package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp"
)

func TestClaudeCodeCallsARealServerOnceAPersonAllowsIt(t *testing.T) {
	t.Parallel()
	model := testkit.NewModel(t)
	p := projectWithAgents(t, `{}`, model.ClaudeWithKey())
	server := func(name string) string {
		return testkit.Tool(t, "node_modules/@modelcontextprotocol/server-"+name+"/dist/index.js")
	}
	testkit.Write(t, p.dir, ".claude-flow/mcp-servers.json", string(testkit.JSON(`{"mcpServers":{"everything":{"command":%s,"args":[%s]},"files":{"command":%s,"args":[%s,"."],"sandbox":{"write":["tally"]}}}}`,
		testkit.Tool(t, "bin/node"), server("everything"), testkit.Tool(t, "bin/node"), server("filesystem"))))
	// The denials leave few enough tools for an agent to be offered each by its name.
	testkit.Write(t, p.dir, ".claude-flow/permissions.yaml", `permissions: [{pattern: "files:edit_*", level: ask}, {pattern: "files:list_*", level: deny}, {pattern: "everything:t*", level: deny}]`)
	testkit.Write(t, p.dir, "tally/count", "end")
	testkit.Has(t, p.must(binary, "tools", "invoke", "get-sum", "--a", "2", "--b", "3"), "5")
	testkit.Has(t, p.must(binary, "tools", "invoke", "get-tiny-image"), "[image image/png")
	testkit.Equal(t, p.run(p.command(binary, "mcp-call", "read_text_file", `{"path":"nope"}`)).status, 1)

	edit := testkit.JSON(`{"path":%s,"edits":[{"oldText":"end","newText":"once end"}]}`, p.dir+"/tally/count")
	model.On("", testkit.InOrder(reply{DaemonTool: "edit_file", Input: edit}, done))
	id := p.create("count", "")
	approval := p.awaitApproval()
	testkit.Has(t, p.must(binary, "approvals", "list"), "edit_file", "once end")
	testkit.Equal(t, p.read("tally/count")+" "+p.task(id).Text("status"), "end running")

	p.must(binary, "approvals", "allow", approval.Text("id"))
	testkit.Equal(t, p.wait(id).Text("status")+": "+p.read("tally/count"), "completed: once end")
	testkit.Has(t, model.Await("", 2).Results[0], "+once end")
	testkit.Has(t, p.must(binary, "status", "--service", "files"), "connected", "2 calls, 1 failed")
}

func TestTheManualsFilesystemServerIsNoWayOutOfTheSandbox(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	testkit.Write(t, p.dir, ".claude-flow/mcp-servers.yaml", fmt.Sprintf("servers:\n  - {id: files, command: %q, args: [%q, .], tool_prefix: fs}\n",
		testkit.Tool(t, "bin/node"), testkit.Tool(t, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js")))
	testkit.Write(t, p.dir, ".claude-flow/permissions.yaml", "permissions:\n  - {pattern: \"files:move*\", level: ask}\n")
	testkit.Write(t, p.dir, ".env", "APP_KEY=hush")
	testkit.Write(t, p.dir, "README.md", "first")
	p.create("hold", `,"command":"printf $CLAUDE_FLOW_TOKEN > token; sleep 600"`)
	testkit.Eventually(t, "the task has written its token", func() bool { return p.read("token") != "" })
	client, err := mcp.NewClient(p.daemonFile().Text("url"), p.read("token"))
	testkit.OK(t, err)
	defer client.Close()
	asAttempt := func(name, arguments string) string {
		result, err := tryCall(t, client, "tools/call", `{"name":%s,"arguments":`+arguments+`}`, name)
		return fmt.Sprint(result, err)
	}

	testkit.Has(t, asAttempt("fs-read_text_file", `{"path":"README.md"}`), "first")
	for _, call := range [][2]string{
		{"fs-read_text_file", `{"path":".claude-flow/state/daemon.json"}`},
		{"fs-read_text_file", `{"path":".env"}`},
		{"fs-write_file", `{"path":"README.md","content":"spoiled"}`},
		{"toolsInvoke", `{"name":"fs-write_file","arguments":{"path":"new.txt","content":"spoiled"}}`},
	} {
		testkit.Has(t, asAttempt(call[0], call[1]), "EACCES", "sandbox.write", "the entry of the server files")
	}
	moved := make(chan string, 1)
	go func() { moved <- asAttempt("fs-move_file", `{"source":"README.md","destination":"new.txt"}`) }()
	p.must(p.clientBinary(), "approvals", "allow", p.awaitApproval().Text("id"))
	testkit.Has(t, <-moved, "EACCES")
	testkit.Equal(t, p.read("README.md")+p.read("new.txt"), "first")

	p.must(binary, "tools", "invoke", "fs-write_file", "--path", "README.md", "--content", "second") // which replaces the file
	testkit.Has(t, asAttempt("fs-read_text_file", `{"path":"README.md"}`), "second")
	testkit.Has(t, p.must(binary, "status", "--service", "files"), "8 calls, 5 failed", "files (sandboxed)")
	testkit.Has(t, p.must(binary, "logs", "--service", "files"), "sandboxed: Secure MCP Filesystem Server")
	testkit.Has(t, p.must(binary, "tools", "info", "fs-write_file"), "attempts' calls run in a sandbox")
}

func TestAPendingApprovalSurvivesAKill(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	testkit.Write(t, p.dir, ".claude-flow/custom-tools.json", `{"tools":[{"id":"pay","handler":"tee -a paid","parameters":[{"name":"amount","type":"number"}]}]}`)
	testkit.Write(t, p.dir, ".claude-flow/permissions.yaml", "permissions:\n  - {pattern: pay, level: ask}\n")
	testkit.Has(t, p.must(binary, "tools", "invoke", "pay", "--amount", "5", "--dry-run"), `ask, by the rule "pay" at permissions.yaml:2`)
	waiting := p.command(binary, "tools", "invoke", "pay", "--amount", "5")
	testkit.OK(t, waiting.Start())
	id := p.awaitApproval().Text("id")
	p.crash()
	testkit.Fails(t, waiting.Wait(), "exit status")

	testkit.Equal(t, p.awaitApproval().Text("id"), id)
	p.must(binary, "approvals", "allow", id)
	p.crash()
	timed := p.run(p.command(binary, "tools", "invoke", "pay", "--amount", "5", "--timing"))
	testkit.Has(t, timed.stderr, "approval", "total")
	testkit.Equal(t, p.read("paid"), "{\"amount\":5}\n")
}

func TestAgentsOwnPromptsReachTheInbox(t *testing.T) {
	t.Parallel()
	for name, cli := range map[string]func(*testkit.Model) testkit.CLI{"claude": (*testkit.Model).ClaudeWithKey, "gemini": (*testkit.Model).Gemini, "opencode": (*testkit.Model).OpenCode} {
		t.Run(name, func(t *testing.T) {
			model := testkit.NewModel(t).On("", testkit.InOrder(reply{Shell: "uname; touch allowed"}, reply{Shell: "uname; touch refused"}, done))
			p := projectWithAgents(t, `{}`, cli(model))
			settings := strings.Replace(p.read("claude-flow.config.json"), `"command":`, `"permissions":"ask","command":`, 1)
			testkit.Write(t, p.dir, "claude-flow.config.json", settings)
			id := p.create("work", `,"maxAttempts":1`)
			for _, step := range [][2]string{{"allow", "touch allowed"}, {"deny", "touch refused"}} {
				approval := p.awaitApproval()
				testkit.Has(t, fmt.Sprint(approval), `"permission"`, step[1], id)
				p.must(binary, "approvals", step[0], approval.Text("id"))
			}
			testkit.Equal(t, fmt.Sprint(p.wait(id).At("changes.files").List()), `["allowed"]`)
		})
	}
}
