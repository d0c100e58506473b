package metrics_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestLastSumsASpanOfAtMostAWeek(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := metrics.New()
		m.ObserveCall("tasks/list", "ok", time.Second)
		m.Count(metrics.RateLimited, "session")
		time.Sleep(time.Hour) // on the bubble's fake clock
		m.ObserveCall("tasks/list", "ok", 2*time.Second)
		m.ObserveCall("tasks/create", "invalid", 4*time.Second)
		m.Count(metrics.RateLimited, "global")

		testkit.Equal(t, m.Last(time.Minute), metrics.Totals{
			Succeeded: 1, Failed: 1, Time: 6 * time.Second,
			Calls:  map[string]int64{"tasks/list": 1, "tasks/create": 1},
			Counts: map[metrics.Counter]map[string]int64{metrics.RateLimited: {"global": 1}},
		})
		day := m.Last(24 * time.Hour)
		testkit.Equal(t, []int64{day.Succeeded, day.Calls["tasks/list"], day.Sum(metrics.RateLimited)}, []int64{2, 2, 2})

		time.Sleep(8 * 24 * time.Hour)
		m.ObserveCall("ping", "ok", 0)
		testkit.Equal(t, m.Last(30*24*time.Hour).Calls, map[string]int64{"ping": 1})
	})
}

func TestAScrapeShowsCountsAndCurrentGauges(t *testing.T) {
	m := metrics.New()
	queued := int64(1)
	m.RegisterGauge("tasks", "status", "Tasks.", func() map[string]int64 { return map[string]int64{"queued": queued} })
	queued = 7
	m.ObserveCall("ping", "ok", time.Second)
	m.Count(metrics.QueueFull, "ping")
	m.SetServers(map[string]bool{"removed": true})
	m.SetServers(map[string]bool{"up": true, "down": false})

	scrape := httptest.NewRecorder()
	m.Handler().ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	testkit.Has(t, scrape.Body.String(),
		`claude_flow_tasks{status="queued"} 7`,
		`claude_flow_requests_total{method="ping",outcome="ok"} 1`,
		`claude_flow_request_duration_seconds_sum{method="ping"} 1`,
		`claude_flow_queue_refusals_total{method="ping"} 1`,
		`claude_flow_server_up{server="up"} 1`,
		`claude_flow_server_up{server="down"} 0`)
	testkit.Lacks(t, scrape.Body.String(), `server="removed"`)
}
