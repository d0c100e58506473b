package orchestrator_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator"
)

func withServers(t *testing.T, settings string, lines ...string) *daemon {
	t.Helper()
	return open(t, settings, func(o *orchestrator.Options) {
		testkit.Write(t, o.Dir, ".claude-flow/mcp-servers.yaml", "servers:\n"+strings.Join(lines, ""))
		testkit.Write(t, o.Dir, ".env", "API_TOKEN=hunter2-hunter2")
	})
}

func TestBrokenServersCostOnlyThemselves(t *testing.T) {
	t.Parallel()
	d := withServers(t, `{}`, upstream("hangs", ", timeout_ms: 300", "hang"), upstream("chatty", `, env: {API_TOKEN: "${API_TOKEN}"}`, "banner"), upstream("frail", ""),
		"  - {id: absent, command: no-such-program, max_retries: 0}\n", fmt.Sprintf("  - {id: closed, url: \"http://127.0.0.1:%d/mcp?api_key=swordfish\"}\n", testkit.FreePort(t)),
		"  - {id: keyless, command: cat, env: {K: \"${NOT_SET}\"}}\n")
	testkit.Equal(t, d.toolText("chatty:echo"), "chatty echo")
	for name, cause := range map[string]string{"hangs:echo": "has not answered within 300ms", "absent:echo": "no-such-program", "keyless:echo": "NOT_SET", "closed:echo": "api_key=***"} {
		testkit.Eventually(t, name+" is refused with its cause", func() bool { return strings.Contains(d.toolText(name), cause) })
		testkit.Has(t, d.call("system/status", `{}`).Text("servers"), cause)
	}
	testkit.Has(t, d.toolText("frail:crash"), "may or may not have run", "status 3", "out of memory")
	testkit.Equal(t, d.toolText("frail:peek"), "frail peek") // which crashed it too
	testkit.Equal(t, d.read("crash")+"and\n"+d.read("peek"), "ran\nand\nran\nran\n")

	log := d.call("system/logs", `{"service":"chatty"}`).Text("text")
	testkit.Has(t, log, "started with", "Welcome!")
	testkit.Lacks(t, log, "hunter2")

	testkit.OK(t, d.Close(t.Context()))
	for _, field := range strings.Fields(d.read("hangs.pids") + d.read("chatty.pids") + d.read("frail.pids")) {
		pid, _ := strconv.Atoi(field)
		testkit.Equal(t, testkit.Alive(pid), false)
	}
}

func TestNamesClashesAndStandins(t *testing.T) {
	t.Parallel()
	d := withServers(t, `{"mcp":{"toolsets":["memory","tools"]}}`, upstream("a", ""), upstream("b", ""), upstream("c", ", tool_prefix: db"))
	testkit.Equal(t, d.call("tools/search", `{"server":"c"}`).Text("total"), "7")
	d.mustFail("not_found", "tools/search", `{"server":"d"}`)
	d.call("tools/search", `{}`) // which waits for them all
	testkit.Has(t, d.toolNames(), " a-echo ", " b-echo ", " db-echo ", " a-tasksList ")
	testkit.Lacks(t, d.toolNames(), " echo ", "toolsSearch")
	testkit.Has(t, d.toolText("echo"), "a:echo or b:echo")
	testkit.Equal(t, d.toolText("b-echo")+d.toolText("db-echo")+d.toolText("c:echo"), "b echoc echoc echo")
	testkit.Has(t, d.toolText("tasksList"), `"tasks":[]`)

	d.toolText("db-grow")
	testkit.Eventually(t, "the stand-ins are listed", func() bool { return strings.Contains(d.toolNames(), " toolsSearch ") })
	testkit.Lacks(t, d.toolNames(), "echo")
	testkit.Eventually(t, "the last tool is found", func() bool {
		return d.callTool("toolsSearch", `{"query":"fruit 29"}`).Text("structuredContent.tools.0.name") == "db-fruit_29"
	})
	testkit.Equal(t, d.callTool("toolsInvoke", `{"name":"db-fruit_29"}`).Text("content.0.text"), "c fruit_29")
}

func TestResultsProgressAndCancellationPassThrough(t *testing.T) {
	t.Parallel()
	remote := newUpstream("web")
	handler := sdk.NewStreamableHTTPHandler(func(r *http.Request) *sdk.Server {
		return map[string]*sdk.Server{"Bearer hunter2-hunter2": remote}[r.Header.Get("Authorization")]
	}, nil)
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	d := withServers(t, `{}`, upstream("local", ""), upstream("hasty", ", timeout_ms: 200"), `  - {id: web, url: "`+web.URL+`", headers: {Authorization: "Bearer ${API_TOKEN}"}}`)
	for _, name := range []string{"local:echo", "web:echo"} {
		result := d.callTool(name, `{"n":[1,"two"]}`)
		testkit.Equal(t, result.Text("structuredContent")+result.Text("content.1.data"), `{"n":[1,"two"]}cG5n`)
	}

	s := dial(t, d.URL(), "types=none").initialize()
	s.send(request(70, "tools/call", params(`{"name":"local:slow","_meta":{"progressToken":"mine"}}`)))
	step := s.await("notifications/progress")
	testkit.Has(t, step.String(), `"mine"`, `"total":4`, "a quarter")
	s.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":70}}`)
	d.awaitFile("slow", "cancelled")

	testkit.Eventually(t, "a call times out", func() bool { return strings.Contains(d.toolText("hasty:slow"), "did not answer within 200ms") })
	testkit.Equal(t, d.call("system/metrics", `{}`).Column("metrics.servers", "calls")[2], "1")
}

func TestABareNameWaitsForWhoeverElseMayHaveIt(t *testing.T) {
	t.Parallel()
	d := withServers(t, `{}`, upstream("a", ""), upstream("b", "", "late"))
	bare := d.callToolAsync("echo", `{}`)
	testkit.Equal(t, d.toolText("a:echo"), "a echo")
	d.openGate()
	testkit.Has(t, (<-bare).String(), "a:echo or b:echo")
}

func TestACallToAServerThatHasStoppedReadingTimesOut(t *testing.T) {
	if testing.Short() {
		t.Skip("the frozen server is killed only after the grace period")
	}
	t.Parallel()
	d := withServers(t, `{}`, upstream("a", ", timeout_ms: 300"))
	testkit.Eventually(t, "it answers", func() bool { return d.toolText("a:echo") == "a echo" })
	pid, err := strconv.Atoi(strings.TrimSpace(d.read("a.pids")))
	testkit.OK(t, err)
	testkit.OK(t, syscall.Kill(pid, syscall.SIGSTOP))
	testkit.Has(t, d.callTool("a:echo", `{"s":"`+strings.Repeat("x", 256<<10)+`"}`).String(), "did not answer")
}

func TestAServerThatKeepsFailingOpensItsBreaker(t *testing.T) {
	t.Parallel()
	d := withServers(t, `{"mcp":{"loadBalancer":{"circuitBreakerThreshold":2}}}`, upstream("a", ", auto_reconnect: false"), upstream("b", ""))
	testkit.Has(t, d.toolText("a:crash")+d.toolText("a:echo")+d.toolText("a:echo"), "was lost", "is not connected", "breaker is open")
	testkit.Equal(t, d.toolText("b:echo"), "b echo")
	d.call("config/reload", `{}`)
	testkit.Equal(t, d.toolText("a:echo"), "a echo")
}

func TestADeniedToolIsGoneUnderEverySpelling(t *testing.T) {
	t.Parallel()
	d := withServers(t, `{}`, upstream("bank", ", tool_prefix: b"))
	d.writeAndReload("custom-tools.json", `{"tools":[{"id":"sum","handler":"math::sum"}]}`)
	reloaded := d.writeAndReload("permissions.yaml", `permissions:
  - {pattern: "b-pa*", level: deny}
  - {pattern: memoryStore, level: deny}
  - {pattern: "custom:*", level: deny}
  - {pattern: b-pay, level: allow}
  - {pattern: "bank:echo", level: deny, agent_id: intern}`)
	testkit.Has(t, reloaded.Text("warnings"), `\"b-pay\" never decides`, `\"intern\", and there is none`)
	for _, name := range strings.Fields("b-pay bank:pay bank-pay memory/store memory_store memoryStore sum custom:sum") {
		testkit.Has(t, d.toolText(name), "is denied by the rule")
		testkit.Has(t, d.callTool("toolsInvoke", `{"name":"`+name+`"}`).String(), "is denied by the rule")
		d.mustFail("forbidden", "tools/trace", `{"name":%s,"mode":"run"}`, name)
	}
	d.mustFail("forbidden", "memory/store", `{"content":"c"}`)
	testkit.Lacks(t, d.toolNames()+d.call("tools/search", `{"limit":99}`).String(), "b-pay", "memoryStore ", " sum ")
	testkit.Equal(t, d.toolText("b-echo"), "bank echo")
	testkit.Equal(t, d.call("tools/trace", `{"name":"b-echo","mode":"info","agentId":"intern"}`).Text("rule.where"), "permissions.yaml:6")
}

func TestFilesTakeEffectWithoutDroppingACall(t *testing.T) {
	t.Parallel()
	d := withServers(t, `{}`, upstream("kept", ""), upstream("changed", ""))
	byRename := func(name, content string) {
		testkit.OK(t, os.Rename(testkit.Write(t, d.dir, "draft", content), filepath.Join(d.dir, ".claude-flow", name)))
	}
	d.toolText("kept:echo")
	inFlight := d.callToolAsync("changed:slow", `{}`)
	d.awaitFile("slow", "began")

	byRename("mcp-servers.yaml", "servers:\n"+upstream("kept", "")+upstream("changed", ", category: new"))
	byRename("permissions.yaml", `permissions: [{pattern: "*slow", level: deny}]`)
	testkit.Eventually(t, "the rule holds", func() bool {
		return d.call("tools/trace", `{"name":"changed:slow","mode":"info"}`).Text("rule.level") == "deny"
	})
	testkit.Eventually(t, "one server has restarted", func() bool { return len(strings.Fields(d.read("changed.pids"))) == 2 })
	d.openGate()
	testkit.Equal(t, (<-inFlight).Text("content.0.text"), "changed slow")
	testkit.Equal(t, len(strings.Fields(d.read("kept.pids"))), 1)

	byRename("permissions.yaml", `permissions: [{pattern: "*slow", level: never}]`)
	testkit.Eventually(t, "the status says so", func() bool {
		return strings.Contains(d.call("system/status", `{}`).String(), "last good version stays")
	})
	testkit.Has(t, d.toolText("kept:slow"), "denied")
	testkit.OK(t, d.Close(t.Context()))
	_, err := orchestrator.Open(t.Context(), optionsFor(t, d.dir))
	testkit.Fails(t, err, "permissions.yaml:1", "level")
}

func TestCustomTools(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	testkit.Write(t, d.dir, ".claude-flow/custom-tools.md", `# Ours

## Adder
- **ID**: add
- **Handler**: math::sum
### Parameters
- **a** (number, required): The first
- **b** (number, default: 10): The second
### Returns
number

## Same
- **ID**: same
- **Handler**: false
`)
	d.writeAndReload("custom-tools.json", `{"tools":[{"id":"same","handler":"cat","parameters":[{"name":"s","type":"string"}],"return_type":"object"}]}`)
	testkit.Equal(t, d.callTool("add", `{"a":1.5}`).Text("structuredContent.result"), "11.5")
	testkit.Equal(t, d.callTool("same", `{"s":"$(exit 1)'"}`).Text("structuredContent.result.s"), "$(exit 1)'")
	testkit.Has(t, d.callTool("add", `{"a":"x"}`).Text("content.0.text"), "a must be a number")
	testkit.Has(t, d.toolText("add"), "Missing required field: a")
	testkit.Write(t, d.dir, ".claude-flow/custom-tools.md", strings.Replace(d.read(".claude-flow/custom-tools.md"), "Parameters", "Params", 1))
	testkit.Has(t, d.mustFail("invalid", "config/reload", `{}`), "custom-tools.md:7", "### Parameters")
}
