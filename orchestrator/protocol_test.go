package orchestrator_test

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestBadInputGetsItsErrorAndTheConnectionLivesOn(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	s := dial(t, d.URL(), "types=none")
	testkit.Equal(t, s.call("system/health", `{}`).Text("error.code"), "-32002")
	testkit.Equal(t, s.call("ping", `{}`).Text("result"), "{}")
	s.initialize()
	session := openHTTP(t, d.URL())
	for frame, want := range map[string]string{
		`{"jsonrpc":`:                       "-32700 parse",
		`{"id":1}`:                          "-32600 invalid_request",
		request(1, "no/such", params(`{}`)): "-32601 unknown_method",
		request(1, "agents/spawn", params(`{"name":5,"colour":"red"}`)):                   "-32602 invalid",
		request(1, "agents/list", params(`[1]`)):                                          "-32602 invalid",
		request(1, "tools/call", params(`{"name":"nope"}`)):                               "-32602 invalid",
		request(1, "tasks/status", params(`{"taskId":"nowhere"}`)):                        "-32004 not_found",
		request(1, "memory/store", params(`{"content":%s}`, strings.Repeat("x", 16<<20))): "-32600 invalid_request",
	} {
		s.send(frame)
		for _, answer := range []value{s.next(), fetch(t, "POST", d.URL()+"/rpc", frame).value, fetch(t, "POST", d.URL()+"/mcp", frame, session...).value} {
			testkit.Equal(t, answer.Text("error.code")+" "+answer.Text("error.data.kind"), want)
		}
	}
	testkit.Equal(t, len(s.call("agents/spawn", `{"name":5,"colour":"red"}`).At("error.data.validation_errors").List()), 3)
	testkit.Equal(t, s.call("system/health", `{}`).Text("result.healthy"), "true")
}

func TestEveryRevisionOnEveryTransport(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	for _, version := range []string{`"2024-11-05"`, `"2025-03-26"`, `"2025-06-18"`, `"2025-11-25"`, `{"major":2024,"minor":11,"patch":5}`} {
		greeting := strings.Replace(hello, `"2025-11-25"`, version, 1)
		s := dial(t, d.URL(), "stdio=1")
		overHTTP := fetch(t, "POST", d.URL()+"/mcp", request(1, "initialize", params(greeting)))
		for _, answer := range []value{s.call("initialize", greeting), rpc(t, d.URL(), "initialize", greeting).value, overHTTP.value} {
			testkit.Equal(t, answer.At("result.protocolVersion").String(), version)
			testkit.Has(t, answer.Text("result.instructions"), "tasksWait")
		}
		const health = `{"name":"systemHealth"}`
		testkit.Equal(t, s.call("tools/call", health).Text("result.structuredContent.healthy"), "true")
		answer := fetch(t, "POST", d.URL()+"/mcp", request(2, "tools/call", params(health)), "Mcp-Session-Id", overHTTP.header.Get("Mcp-Session-Id"))
		testkit.Equal(t, answer.Text("result.structuredContent.healthy"), "true")
	}

	call := `{"name":"systemHealth",` + modernMeta + `}`
	for _, answer := range []value{
		dial(t, d.URL(), "stdio=1").call("tools/call", call), rpc(t, d.URL(), "tools/call", call).value,
		fetch(t, "POST", d.URL()+"/mcp", request(1, "tools/call", params(call)), modernHeaders("systemHealth")...).value,
	} {
		testkit.Equal(t, answer.Text("result.resultType")+" "+answer.Text("result.structuredContent.healthy"), "complete true")
	}
	testkit.Equal(t, rpc(t, d.URL(), "tools/list", "{"+modernMeta+"}").Text("result.cacheScope"), "private")
}

func modernHeaders(tool string) []string {
	return []string{"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", tool}
}

func TestToolsCall(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	for _, name := range []string{"agentsSpawn", "agents_spawn", "agents/spawn"} {
		result := d.call("tools/call", `{"name":%s,"arguments":{"type":"t","name":"n"}}`, name)
		testkit.Equal(t, result.Text("structuredContent.status"), "spawned")
		testkit.Equal(t, value{Raw: json.RawMessage(result.Text("content.0.text"))}.Text("agentId"), result.Text("structuredContent.agentId"))
	}
	failed := d.call("tools/call", `{"name":"tasksCreate","arguments":{"type":"t","description":"d","priority":"5"}}`)
	testkit.Equal(t, failed.Text("isError"), "true")
	testkit.Has(t, failed.Text("content.0.text"), "a whole number such as 5", "Example:")
}

func TestRPCBatchesAndNotifications(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	const note = `{"jsonrpc":"2.0","method":"memory/store","params":{"content":"quiet"}}`
	testkit.Equal(t, fetch(t, "POST", d.URL()+"/rpc", note, "Content-Type", "text/plain").status, 204)
	batch := fetch(t, "POST", d.URL()+"/rpc", "["+note+","+request("q", "memory/query", params(`{}`))+",5,"+request(2, "ping", params(`{}`))+"]")
	testkit.Equal(t, []string{batch.Text("0.result.total"), batch.Text("1.error.code"), batch.Text("2.id"), batch.Text("3")}, []string{"2", "-32600", "2", ""})
	for _, path := range []string{"/rpc", "/healthz", "/readyz"} {
		testkit.Equal(t, fetch(t, "GET", d.URL()+path, "").Text("status"), "ok")
	}
	testkit.Has(t, fetch(t, "GET", d.URL()+"/metrics", "").String(), `claude_flow_requests_total{method="memory/store",outcome="ok"} 2`, `claude_flow_tasks{status="queued"} 0`)
}

func TestRequestsKeepTheirOrderExceptThoseThatWait(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	id := d.create(`"command":%s`, waitForGate)
	d.awaitStatus(id, "running")
	s := dial(t, d.URL(), "types=none").initialize()
	s.send(request("direct", "tasks/wait", params(`{"taskId":%s,"_meta":{"progressToken":"p"}}`, id)))
	testkit.Equal(t, s.next().Text("params.progressToken"), "p")
	s.send(request("tool", "tools/call", params(`{"name":"tasksWait","arguments":{"taskId":%s},"_meta":{"progressToken":7}}`, id)))
	testkit.Has(t, s.next().Text("params.message"), "running")
	for _, method := range []string{"tasks/wait", "tools/call"} {
		arguments := params(`{"taskId":%s}`, id)
		if method == "tools/call" {
			arguments = params(`{"name":"tasksWait","arguments":%s}`, arguments)
		}
		s.send(request(method, method, arguments))
		s.send(string(params(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%s}}`, method)))
	}
	for i := range 20 {
		s.send(request(i, "tools/call", params(`{"name":"memoryStore","arguments":{"key":"k","content":"c"}}`)))
		s.send(request(100+i, "memory/query", params(`{"key":"k"}`)))
	}
	for i := range 20 {
		testkit.Equal(t, s.next().Text("id"), strconv.Itoa(i))
		testkit.Equal(t, s.next().Text("result.entries.0.version"), strconv.Itoa(i+1))
	}
	d.openGate()
	answered := []string{s.next().Text("id"), s.next().Text("id")}
	slices.Sort(answered)
	testkit.Equal(t, answered, []string{"direct", "tool"})
	s.call("ping", `{}`)
	testkit.Equal(t, s.buffered, nil) // the cancelled ones are never answered
}

func TestEventsReplayWithNoGapOrRepeat(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	all, quiet := dial(t, d.URL(), ""), dial(t, d.URL(), "stdio=1").initialize()
	agent := d.call("agents/spawn", `{"type":"t","name":"n"}`).Text("agentId")
	spawned := all.await("notifications/event")
	testkit.Equal(t, spawned.Text("type")+" "+spawned.Text("subject"), "agent:spawned "+agent)
	d.wait(d.create(`"command":"true"`))

	late := dial(t, d.URL(), "types=task:*,memory:created&since="+spawned.Text("seq"))
	quiet.call("events/subscribe", `{"types":["task:*","memory:*"],"since":%s}`, spawned.At("seq").Raw)
	testkit.Equal(t, quiet.buffered, nil)
	d.call("memory/store", `{"content":"c"}`)
	want := []string{"task:created", "task:queued", "task:assigned", "task:started", "task:completed", "memory:created"}
	isIdle := func(eventType string) bool { return eventType == "system:idle" } // which comes by a timer
	nextType := func(s *socket) string {
		for {
			if eventType := s.await("notifications/event").Text("type"); s != all || !isIdle(eventType) {
				return eventType
			}
		}
	}
	for _, s := range []*socket{all, late, quiet} {
		for _, eventType := range want {
			testkit.Equal(t, nextType(s), eventType)
		}
	}
	testkit.Equal(t, slices.DeleteFunc(d.call("events/list", `{"since":%s}`, spawned.At("seq").Raw).Column("events", "type"), isIdle), want)
	for _, query := range []string{"since=soon", "since=9999", "types=tasks"} {
		_, status := tryDial(t, d.URL(), query)
		testkit.Equal(t, status, 400)
	}

	testkit.OK(t, d.Close(t.Context()))
	testkit.Equal(t, nextType(all), "system:shutdown")
	testkit.Fails(t, all.closed(), "going away")
}

func TestResourcesPromptsCompletionAndLogging(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	s := dial(t, d.URL(), "types=none").initialize()
	id := d.create(`"command":%s`, "echo begun; "+waitForGate)
	d.awaitStatus(id, "running")
	ids := map[string]string{
		"tasks": id, "agents": d.call("agents/spawn", `{"type":"t","name":"n"}`).Text("agentId"), "memory": d.call("memory/store", `{"content":"c"}`).Text("entryId"),
		"runs": d.call("workflow/execute", `{"workflow":{"name":"w","tasks":[{"id":"a","command":"true"}]}}`).Text("runId"),
	}
	for kind, id := range ids {
		for _, uri := range []string{"claude-flow://" + kind, "claude-flow://" + kind + "/" + id} {
			testkit.Has(t, s.call("resources/read", `{"uri":%s}`, uri).Text("result.contents.0.text"), id)
		}
		offered := s.call("completion/complete", `{"ref":{"type":"ref/resource","uri":%s},"argument":{"name":"id","value":%s}}`, "claude-flow://"+kind+"/{id}", id[:8])
		testkit.Has(t, offered.Text("result.completion.values"), id)
	}
	testkit.Equal(t, len(s.call("resources/list", `{}`).At("result.resources").List()), 4) // not the settings, which need admin.config
	testkit.Equal(t, s.call("resources/read", `{"uri":"file:///config/settings.json"}`).Text("error.code"), "-32003")
	testkit.Equal(t, s.call("resources/read", `{"uri":"claude-flow://tasks/nowhere"}`).Text("error.code"), "-32602")
	testkit.Has(t, s.call("prompts/get", `{"name":"summarise","arguments":{"text":"War and Peace"}}`).Text("result.messages.0.content.text"), "War and Peace")
	testkit.Has(t, s.call("prompts/get", `{"name":"plan","arguments":{"goal":"ship it"}}`).Text("result.messages.0.content.text"), "ship it")
	testkit.Has(t, s.call("prompts/get", `{"name":"review","arguments":{"taskId":%s}}`, id).Text("result.messages.0.content.text"), id)
	testkit.Equal(t, s.call("prompts/get", `{"name":"plan"}`).Text("error.code"), "-32602")

	log := "claude-flow://tasks/" + id + "/log"
	s.call("resources/subscribe", `{"uri":%s}`, log)
	modern, logged := dial(t, d.URL(), "stdio=1"), dial(t, d.URL(), "types=none").initialize()
	modern.send(request(1, "subscriptions/listen", params(`{"notifications":{"resourceSubscriptions":[%s]},`+modernMeta+`}`, log)))
	modern.call("tools/list", "{"+modernMeta+"}") // which the subscription must not hold up
	logged.call("logging/setLevel", `{"level":"error"}`)
	d.openGate()
	testkit.Equal(t, s.await("notifications/resources/updated").Text("uri"), log)
	testkit.Equal(t, modern.await("notifications/resources/updated").Text("uri"), log)
	d.wait(id)
	testkit.Equal(t, s.call("resources/read", `{"uri":%s}`, log).Text("result.contents.0.text"), "begun\n")
	failing := d.create(`"command":"false"`)
	message := logged.await("notifications/message")
	testkit.Equal(t, message.Text("level")+" "+message.Text("data.subject"), "error "+failing)
}

func TestTheListOfToolsFollowsTheSettings(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	s := dial(t, d.URL(), "types=none").initialize()
	testkit.Lacks(t, s.call("tools/list", `{}`).Text("result.tools"), `"countLines"`, `"terminalExecute"`, `"systemStop"`)
	d.reload(`{"mcp":{"toolNaming":"snake","toolsets":["extras","workflow"]}}`)
	s.await("notifications/tools/list_changed")
	want := []string{"count_lines", "query_db", "workflow_cancel", "workflow_create", "workflow_execute", "workflow_list", "workflow_schedule", "workflow_status"}
	testkit.Eventually(t, "the list is the new one", func() bool { return slices.Equal(s.call("tools/list", `{}`).Column("result.tools", "name"), want) })
	testkit.Equal(t, s.call("tools/call", `{"name":"systemHealth"}`).Text("result.structuredContent.healthy"), "true")
	testkit.Equal(t, len(dial(t, d.URL(), "toolsets=memory").initialize().call("tools/list", `{}`).At("result.tools").List()), 6)
}
