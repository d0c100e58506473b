package pipeline

import (
	"context"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/audit"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

type probe struct {
	Do string `json:"do,omitempty"`
}

// newPipeline offers one tool, which does as it is told. Its calls that hold or wait report on entered, and end with release.
func newPipeline(t *testing.T, change func(*config.LoadBalancer)) (p *Pipeline, run func(do string) error, entered, release chan struct{}) {
	t.Helper()
	settings := config.Default()
	change(&settings.MCP.LoadBalancer)
	p = &Pipeline{Settings: config.NewLive(settings), Audit: audit.New(storetest.SQLite(t), zap.NewNop()), Metrics: metrics.New(), Log: zap.NewNop()}
	t.Cleanup(p.Audit.Flush)
	entered, release = make(chan struct{}, 1000), make(chan struct{})
	tool := Define(Tool{Name: "test/probe", Description: "d", Permission: "p"}, func(ctx context.Context, in probe) (probe, error) {
		switch in.Do {
		case "panic":
			panic("boom")
		case "refuse":
			return in, fault.New(fault.NotFound, "no")
		case "wait":
			Yield(ctx)
			fallthrough
		case "hold":
			entered <- struct{}{}
			<-release
		}
		return in, nil
	})
	testkit.OK(t, p.SetCatalog(Catalog{Tools: []*Tool{tool}}))
	return p, func(do string) error {
		_, err := p.Call(auth.With(t.Context(), auth.Owner()), tool, jsonrpc.Raw(probe{do}))
		return err
	}, entered, release
}

func TestOnlyOurOwnFailuresOpenTheBreaker(t *testing.T) {
	p, run, _, _ := newPipeline(t, func(lb *config.LoadBalancer) { lb.CircuitBreakerThreshold = 3 })
	for range 10 {
		testkit.Fails(t, run("refuse"), "no")
	}
	for range 3 {
		testkit.Fails(t, run("panic"), "panicked: boom")
	}
	testkit.Fails(t, run(""), "circuit breaker is open")
	testkit.Equal(t, p.OpenBreakers(), []string{"test/probe"})
	testkit.Equal(t, p.Metrics.Last(time.Hour).Sum(metrics.BreakerTrip), 1)
}

func TestABreakerClosesAgain(t *testing.T) {
	p, run, _, _ := newPipeline(t, func(lb *config.LoadBalancer) {
		lb.CircuitBreakerThreshold, lb.HealthCheckInterval = 1, schema.Duration(20*time.Millisecond)
	})
	testkit.Fails(t, run("panic"))
	testkit.Eventually(t, "a call gets through", func() bool { return run("") == nil })
	testkit.Equal(t, p.Metrics.Last(time.Hour).Sum(metrics.BreakerTrip), 1)
}

func TestTheQueueIsBoundedAndWaitingCallsLeaveIt(t *testing.T) {
	p, run, entered, release := newPipeline(t, func(lb *config.LoadBalancer) { lb.MaxQueuedRequests = 2 })
	var calls sync.WaitGroup
	for _, do := range []string{"wait", "hold"} {
		for range maxActive {
			calls.Go(func() { testkit.Equal(t, run(do), nil) })
			<-entered
		}
	}
	for range 2 {
		calls.Go(func() { testkit.Equal(t, run(""), nil) })
	}
	testkit.Eventually(t, "two calls are queued", func() bool { _, queued := p.Load(); return queued == 2 })
	testkit.Fails(t, run(""), "maxQueuedRequests is 2")
	close(release)
	calls.Wait()
	testkit.Equal(t, p.Metrics.Last(time.Hour).Sum(metrics.QueueFull), 1)
}

func TestRefusedRequestsSpendNothing(t *testing.T) {
	var l limiter
	now := time.Now()
	admitted := func(key string, requests int) (n int, last string) {
		for range requests {
			if last, _ = l.take(key, 10, 25, now); last == "" {
				n++
			}
		}
		return n, last
	}
	for _, step := range []struct {
		key, limit string
		want       int
	}{{"flood", "maxRequestsPerSecond", 10}, {"second", "maxRequestsPerSecond", 10}, {"third", "globalRequestsPerSecond", 5}} {
		n, limit := admitted(step.key, 100)
		testkit.Equal(t, n, step.want)
		testkit.Equal(t, limit, step.limit)
	}
	now = now.Add(2 * time.Minute)
	n, _ := admitted("flood", 100)
	testkit.Equal(t, n, 10)
	testkit.Equal(t, len(l.buckets), 1)
}

func TestAToolNeedsAPermissionAndANameOfItsOwn(t *testing.T) {
	define := func(name, permission string) *Tool {
		return Define(Tool{Name: name, Description: "d", Permission: permission}, func(_ context.Context, in probe) (probe, error) { return in, nil })
	}
	testkit.Fails(t, new(Pipeline).SetCatalog(Catalog{Tools: []*Tool{define("a/b", "")}}), "needs a description and a permission")
	testkit.Fails(t, new(Pipeline).SetCatalog(Catalog{Tools: []*Tool{define("a/b", "p"), define("a_b", "p")}}), "both called aB")
	testkit.Fails(t, new(Pipeline).SetCatalog(Catalog{Tools: []*Tool{define("a b", "p")}}), "a name such as")
}
