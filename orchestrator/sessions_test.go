package orchestrator_test

import (
	"bufio"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestSessionsAreLimitedListedAndFreed(t *testing.T) {
	t.Parallel()
	d := open(t, `{"mcp":{"maxSessions":2}}`)
	s, session := dial(t, d.URL(), ""), openHTTP(t, d.URL())
	testkit.Equal(t, d.call("system/status", `{}`).Column("sessions", "transport"), []string{"ws", "http"})
	_, status := tryDial(t, d.URL(), "")
	testkit.Equal(t, status, 503)
	testkit.Has(t, fetch(t, "POST", d.URL()+"/mcp", request(1, "initialize", params(hello))).Text("error.message"), "mcp.maxSessions")
	testkit.Equal(t, rpc(t, d.URL(), "system/metrics", `{}`).Text("result.metrics.activeSessions"), "2")

	testkit.Equal(t, fetch(t, "DELETE", d.URL()+"/mcp", "", session...).status, 204)
	testkit.Equal(t, fetch(t, "POST", d.URL()+"/mcp", request(1, "ping", params(`{}`)), session...).status, 404)
	dial(t, d.URL(), "")
	s.Close()
	testkit.Eventually(t, "one session is left", func() bool { return len(d.call("system/status", `{}`).At("sessions").List()) == 1 })
}

func TestOnlyASessionWithNoOpenConnectionExpires(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	s, streaming := dial(t, d.URL(), "types=none").initialize(), openHTTP(t, d.URL())
	stream := send(t, "GET", d.URL()+"/mcp", "", streaming...)
	defer stream.Body.Close()
	abandoned := openHTTP(t, d.URL())
	d.reload(`{"mcp":{"sessionTimeout":"50ms"}}`)
	ping := request(1, "ping", params(`{}`))
	testkit.Equal(t, fetch(t, "POST", d.URL()+"/mcp", ping, streaming...).status, 200)
	fetch(t, "POST", d.URL()+"/mcp", ping, abandoned...) // which starts its time anew, unless that is over already
	testkit.Eventually(t, "one has expired", func() bool { return len(d.call("system/status", `{}`).At("sessions").List()) == 2 })
	testkit.Equal(t, fetch(t, "POST", d.URL()+"/mcp", ping, abandoned...).status, 404)
	testkit.Equal(t, fetch(t, "POST", d.URL()+"/mcp", ping, streaming...).status, 200)
	testkit.Equal(t, s.call("ping", `{}`).Text("result"), "{}")
}

func TestABrokenStreamResumes(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	session, id := openHTTP(t, d.URL()), d.create(`"command":%s`, waitForGate)
	stream := send(t, "POST", d.URL()+"/mcp", request(5, "tools/call", params(`{"name":"tasksWait","arguments":{"taskId":%s}}`, id)), session...)
	var lastEvent string
	for lines := bufio.NewScanner(stream.Body); lastEvent == "" && lines.Scan(); {
		_, lastEvent, _ = strings.Cut(lines.Text(), "id: ")
	}
	stream.Body.Close()
	d.openGate()
	d.wait(id)
	var answer response
	testkit.Eventually(t, "the daemon has seen the stream break", func() bool {
		answer = fetch(t, "GET", d.URL()+"/mcp", "", append(session, "Last-Event-ID", lastEvent)...)
		return answer.status != http.StatusConflict
	})
	testkit.Equal(t, answer.Text("id")+" "+answer.Text("result.structuredContent.task.status"), "5 completed")
}

func TestAFloodIsRefusedWhileAnotherClientIsServed(t *testing.T) {
	t.Parallel()
	// The overall limit has room for what the two are allowed, and not for what the flood sends.
	d := open(t, `{"mcp":{"loadBalancer":{"maxRequestsPerSecond":20,"globalRequestsPerSecond":60},
		"auth":{"enabled":true,"tokens":["flooding-token","patient-token"]}}}`)
	var refusals []response
	for range 2 {
		// A batch is a second's allowance ten times over in two requests, however slow the machine.
		batch := fetch(t, "POST", d.URL()+"/rpc", "["+strings.Repeat(request(1, "system/info", params(`{}`))+",", 99)+request(1, "ping", params(`{}`))+"]", bearer("flooding-token")...)
		for _, answer := range batch.List() {
			if answer.Text("error") != "" {
				refusals = append(refusals, response{value: answer})
			}
		}
		for range 10 {
			testkit.Equal(t, rpc(t, d.URL(), "system/health", `{}`, bearer("patient-token")...).Text("result.healthy"), "true")
		}
	}
	if len(refusals) < 100 {
		t.Fatalf("only %d of 200 were refused", len(refusals))
	}
	for _, refusal := range refusals {
		testkit.Equal(t, refusal.Text("error.code")+" "+refusal.Text("error.data.kind"), "-32000 rate_limited")
		testkit.Equal(t, refusal.Text("error.data.retryAfterMs") > "0", true)
	}
	testkit.Equal(t, d.call("system/metrics", `{}`).Text("metrics.rateLimitedRequests"), strconv.Itoa(len(refusals)))
	testkit.Has(t, d.call("audit/list", `{"refused":true}`).String(), `"caller":"token-`, "rate_limited")
}

func TestHealthIsCheckedPeriodically(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	s := dial(t, d.URL(), "types=system:error")
	testkit.Equal(t, d.call("system/health", `{"deep":true}`).Text("status"), "healthy")
	d.reload(`{"mcp":{"loadBalancer":{"healthCheckInterval":"10ms"}},"runtimes":{"gone":{"kind":"command","command":"no-such-program"}}}`)
	testkit.Has(t, s.await("notifications/event").Text("data.components.runtimes.message"), "no-such-program")
	testkit.Has(t, d.call("system/metrics", `{}`).Text("metrics.healthChecks"), "degraded")
	testkit.Equal(t, fetch(t, "GET", d.URL()+"/readyz", "").status, 200)
}

func TestOthersCannotShutTheOwnerOut(t *testing.T) {
	t.Parallel()
	d := open(t, `{"mcp":{"maxSessions":1,"loadBalancer":{"globalRequestsPerSecond":1}}}`)
	openHTTP(t, d.URL())
	url, token := d.privateAddress()
	s := dial(t, url, "stdio=1", bearer(token)...).initialize()
	for range 5 {
		testkit.Equal(t, s.call("ping", `{}`).Text("result"), "{}")
	}
}

func TestEveryMemberOfABatchOnMCPIsAnswered(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	answers := fetch(t, "POST", d.URL()+"/mcp", "["+request(1, "initialize", params(hello))+",5,"+request(2, "system/health", params(`{}`))+"]")
	testkit.Equal(t, []string{answers.Text("0.id"), answers.Text("1.error.code"), answers.Text("2.result.healthy")}, []string{"1", "-32600", "true"})
	testkit.Equal(t, answers.header.Get("Mcp-Session-Id"), "") // and, at the end, no goroutine is left for one
}

func TestEndingASessionEndsItsCalls(t *testing.T) {
	t.Parallel()
	testkit.NeedLinux(t)
	const both = `{"mcp":{"auth":{"enabled":true,"tokens":["first-token","second-token"]}}}`
	command := params(`{"command":%s,"timeout":"1h"}`, testkit.HardToKill)
	for _, how := range []string{"DELETE", "removed on /mcp", "removed on /rpc"} {
		d := open(t, both)
		session := openHTTP(t, d.URL(), bearer("first-token")...)
		path, call := "/mcp", request(1, "tools/call", params(`{"name":"terminalExecute","arguments":%s}`, command))
		if how == "removed on /rpc" {
			path = "/rpc"
		}
		var calling sync.WaitGroup
		calling.Go(func() { fetch(t, "POST", d.URL()+path, call, session...) })
		pids := testkit.AwaitPids(t, d.dir)
		if how == "DELETE" {
			fetch(t, "DELETE", d.URL()+"/mcp", "", session...)
		} else {
			d.reload(strings.Replace(both, `"first-token",`, "", 1))
			testkit.Equal(t, fetch(t, "POST", d.URL()+"/mcp", request(2, "ping", params(`{}`)), append(session, bearer("second-token")...)...).status, 404)
		}
		calling.Wait()
		testkit.Eventually(t, how+" has ended the command and the session", func() bool {
			return !slices.ContainsFunc(pids, testkit.Alive) && d.call("system/status", `{}`).Text("sessions") == "[]"
		})
	}
}

func TestAStalledSubscriberHoldsUpNoOther(t *testing.T) {
	if testing.Short() {
		t.Skip("builds an answer of 16 MB")
	}
	t.Parallel()
	d := open(t, `{}`)
	id := d.call("memory/store", `{"content":%s}`, strings.Repeat("x ", 500_000)).Text("entryId")
	stalled, healthy := dial(t, d.URL(), "stdio=1").initialize(), dial(t, d.URL(), "stdio=1").initialize()
	for _, s := range []*socket{stalled, healthy} {
		s.call("resources/subscribe", `{"uri":"claude-flow://memory"}`)
	}
	// The answer is 16 MB, far more than the socket buffers hold, and only its beginning is read.
	stalled.send("[" + strings.Repeat(request(1, "memory/query", params(`{"entryId":%s}`, id))+",", 16) + "5]")
	_, _, err := stalled.NextReader()
	testkit.OK(t, err)
	for range 3 {
		d.call("memory/store", `{"content":"c"}`)
		healthy.await("notifications/resources/updated")
	}
}
