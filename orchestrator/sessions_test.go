package orchestrator_test

import (
	"bufio"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestSessionsAreLimitedListedAndFreed(t *testing.T) {
	t.Parallel()
	d := open(t, `{"mcp":{"maxSessions":2}}`)
	s, session := dial(t, d.URL(), ""), openHTTP(t, d.URL())
	testkit.Equal(t, d.call("system/status", `{}`).column("sessions", "transport"), []string{"ws", "http"})
	_, status := tryDial(t, d.URL(), "")
	testkit.Equal(t, status, 503)
	testkit.Has(t, fetch(t, "POST", d.URL()+"/mcp", request(1, "initialize", params(hello))).text("error.message"), "mcp.maxSessions")
	testkit.Equal(t, rpc(t, d.URL(), "system/metrics", `{}`).text("result.metrics.activeSessions"), "2")

	testkit.Equal(t, fetch(t, "DELETE", d.URL()+"/mcp", "", session...).status, 204)
	testkit.Equal(t, fetch(t, "POST", d.URL()+"/mcp", request(1, "ping", params(`{}`)), session...).status, 404)
	dial(t, d.URL(), "")
	s.Close()
	testkit.Eventually(t, "one session is left", func() bool { return len(d.call("system/status", `{}`).at("sessions").list()) == 1 })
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
	for _, session := range [][]string{streaming, abandoned} {
		testkit.Equal(t, fetch(t, "POST", d.URL()+"/mcp", ping, session...).status, 200)
	}
	testkit.Eventually(t, "one has expired", func() bool { return len(d.call("system/status", `{}`).at("sessions").list()) == 2 })
	testkit.Equal(t, fetch(t, "POST", d.URL()+"/mcp", ping, abandoned...).status, 404)
	testkit.Equal(t, fetch(t, "POST", d.URL()+"/mcp", ping, streaming...).status, 200)
	testkit.Equal(t, s.call("ping", `{}`).text("result"), "{}")
}

func TestABrokenStreamResumes(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	session, id := openHTTP(t, d.URL()), d.create(`"command":%s`, gated)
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
	testkit.Equal(t, answer.text("id")+" "+answer.text("result.structuredContent.task.status"), "5 completed")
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
		for _, answer := range batch.list() {
			if answer.text("error") != "" {
				refusals = append(refusals, response{value: answer})
			}
		}
		for range 10 {
			testkit.Equal(t, rpc(t, d.URL(), "system/health", `{}`, bearer("patient-token")...).text("result.healthy"), "true")
		}
	}
	if len(refusals) < 100 {
		t.Fatalf("only %d of 200 were refused", len(refusals))
	}
	for _, refusal := range refusals {
		testkit.Equal(t, refusal.text("error.code")+" "+refusal.text("error.data.kind"), "-32000 rate_limited")
		testkit.Equal(t, refusal.text("error.data.retryAfterMs") > "0", true)
	}
	testkit.Equal(t, d.call("system/metrics", `{}`).text("metrics.rateLimitedRequests"), strconv.Itoa(len(refusals)))
	testkit.Has(t, d.call("audit/list", `{"refused":true}`).String(), `"caller":"token-1"`, "rate_limited")
}

func TestARefusalForRateSaysWhenToComeBack(t *testing.T) {
	t.Parallel()
	d := open(t, `{"mcp":{"loadBalancer":{"maxRequestsPerSecond":1}}}`)
	session := openHTTP(t, d.URL())
	for path, headers := range map[string][]string{"/rpc": nil, "/mcp": session} {
		var answer response
		testkit.Eventually(t, "a request is refused", func() bool {
			answer = fetch(t, "POST", d.URL()+path, request(1, "ping", params(`{}`)), headers...)
			return answer.status == 429
		})
		testkit.Equal(t, answer.header.Get("Retry-After")+" "+answer.text("error.code"), "1 -32000")
	}
}

func TestHealthIsCheckedPeriodically(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	s := dial(t, d.URL(), "types=system:error")
	testkit.Equal(t, d.call("system/health", `{"deep":true}`).text("status"), "healthy")
	d.reload(`{"mcp":{"loadBalancer":{"healthCheckInterval":"10ms"}},"runtimes":{"gone":{"kind":"command","command":"no-such-program"}}}`)
	testkit.Has(t, s.await("notifications/event").text("data.components.runtimes.message"), "no-such-program")
	testkit.Has(t, d.call("system/metrics", `{}`).text("metrics.healthChecks"), "degraded")
	testkit.Equal(t, fetch(t, "GET", d.URL()+"/readyz", "").status, 200)
}
