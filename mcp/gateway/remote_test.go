package gateway

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestACallToAnEndedSessionIsSentToANewOne(t *testing.T) {
	eachTransport(t, ", auto_reconnect: false", func(t *testing.T, h *hosted, g *Gateway) {
		for body, status := range map[string]int{
			`{"jsonrpc":"2.0","id":null,"error":{"code":-32001,"message":"Session not found"}}`:                         http.StatusNotFound,
			`{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"Bad Request: No valid session ID provided"}}`: http.StatusBadRequest,
		} {
			h.refuseCalls(1, status, "", body)
			mustPay(t, g)
		}
		testkit.Equal(t, h.paid.Load(), 2)

		h.refuseCalls(100, http.StatusNotFound, "", "")
		_, err := pay(t, g)
		testkit.Fails(t, err, "did not run", "ends each new session")
	})
}

func TestEachOfManyCallsRunsOnceWhenTheirSessionEnds(t *testing.T) {
	t.Parallel()
	h := serveHosted(t)
	g := startGateway(t, map[string]string{"mcp-servers.yaml": fmt.Sprintf("servers: [{id: a, url: %s/mcp}]", h.URL)})
	mustPay(t, g)
	for session := range h.mcp.Sessions() {
		session.Close()
	}
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() {
			if _, err := pay(t, g); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	testkit.Equal(t, h.paid.Load(), 21)
}

func TestACallThatMayHaveRunIsNotSentAgain(t *testing.T) {
	eachTransport(t, "", func(t *testing.T, h *hosted, g *Gateway) {
		refused := h.refuseCalls(100, http.StatusBadGateway, "0", "")
		_, err := pay(t, g)
		testkit.Fails(t, err, "may or may not have run")
		testkit.Equal(t, refused.Load(), 1)
	})
}

func TestRetryAfterIsObeyedWithinTheTimeLimit(t *testing.T) {
	eachTransport(t, "", func(t *testing.T, h *hosted, g *Gateway) {
		h.refuseCalls(1, http.StatusTooManyRequests, "1", "")
		began := time.Now()
		mustPay(t, g)
		testkit.Equal(t, time.Since(began) >= time.Second, true)

		refused := h.refuseCalls(1, http.StatusTooManyRequests, "3600", "")
		for range 2 { // the second is not even sent
			_, err := pay(t, g)
			testkit.Fails(t, err, "did not run", "429", "timeout_ms")
			testkit.Equal(t, fault.From(err).Kind, fault.RateLimited)
			testkit.Equal(t, fault.From(err).RetryAfter > 50*time.Minute, true)
		}
		testkit.Equal(t, []int64{refused.Load(), h.paid.Load()}, []int64{1, 1})
		testkit.Equal(t, g.States()[0].State, connected)

		g.Reload(true)
		mustPay(t, g)
	})
}

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		date := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }
		for header, want := range map[string]time.Duration{
			"7": 7 * time.Second, date(time.Minute): time.Minute, "99999999999999999999": (1<<32 - 1) * time.Second,
			"0": 200 * time.Millisecond, date(-time.Hour): 200 * time.Millisecond, "": 2 * time.Second, "-1": 2 * time.Second, "soon": 2 * time.Second,
		} {
			testkit.Equal(t, retryDelay(header, 1), want)
		}
	})
}

func TestAServerThatTakesNoPostMayNeedTheTypeSSE(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusNotFound, http.StatusMethodNotAllowed} {
		web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "Cannot POST", status) }))
		t.Cleanup(web.Close)
		g := startGateway(t, map[string]string{"mcp-servers.yaml": fmt.Sprintf("servers: [{id: a, url: %q, max_retries: 0}]", web.URL)})
		testkit.Has(t, g.Statuses(t.Context())[0].Problem, "type: sse")
	}
}

func TestAnSSEServerCannotHaveItsHeadersSentElsewhere(t *testing.T) {
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	t.Cleanup(other.Close)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "event: endpoint\ndata: "+other.URL+"\n\n")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	t.Cleanup(web.Close)
	g := startGateway(t, map[string]string{"mcp-servers.yaml": fmt.Sprintf("servers: [{id: a, type: sse, url: %q, max_retries: 0, headers: {X-Key: hush}}]", web.URL)})
	testkit.Has(t, g.Statuses(t.Context())[0].Problem, "not where its url leads")
	testkit.Equal(t, reached.Load(), false)
}
