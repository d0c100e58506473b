package maintenance_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator/maintenance"
)

// probe returns a probe that fails while broken is set.
func probe(name string, failing maintenance.HealthStatus, broken *atomic.Bool) maintenance.Probe {
	return maintenance.Probe{Name: name, Failing: failing, Check: func(context.Context, bool) error {
		if broken.Load() {
			return errors.New("it is broken")
		}
		return nil
	}}
}

func TestTheDaemonIsAsHealthyAsItsWorstPart(t *testing.T) {
	var vital, minor atomic.Bool
	monitor := &maintenance.Monitor{Settings: config.NewLive(config.Default()), Probes: []maintenance.Probe{
		probe("vital", maintenance.Unhealthy, &vital), probe("minor", maintenance.Degraded, &minor),
	}}
	for _, c := range []struct {
		vital, minor bool
		want         maintenance.HealthStatus
	}{
		{false, false, maintenance.Healthy}, {false, true, maintenance.Degraded},
		{true, false, maintenance.Unhealthy}, {true, true, maintenance.Unhealthy},
	} {
		vital.Store(c.vital)
		minor.Store(c.minor)
		report := monitor.Check(t.Context(), false)
		testkit.Equal(t, report.Status, c.want)
		testkit.Equal(t, report.Healthy, c.want == maintenance.Healthy)
		testkit.Equal(t, report.Components["minor"].Message != "", c.minor)
		testkit.Equal(t, monitor.Ready(), !c.vital)
	}
	vital.Store(false)
	testkit.Equal(t, monitor.Ready(), true) // without waiting for the next check
}

func TestAFailureIsAnnouncedOnce(t *testing.T) {
	db, settings := storetest.SQLite(t), config.Default()
	settings.MCP.LoadBalancer.HealthCheckInterval = schema.Duration(time.Millisecond)
	var checks atomic.Int64
	monitor := &maintenance.Monitor{DB: db, Settings: config.NewLive(settings), Metrics: metrics.New(), Log: zap.NewNop()}
	monitor.Probes = []maintenance.Probe{{Name: "part", Failing: maintenance.Degraded, Check: func(context.Context, bool) error {
		checks.Add(1)
		return errors.New("it is broken")
	}}}
	runUntilCleanup(t, monitor.Run)
	testkit.Eventually(t, "it has checked several times", func() bool { return checks.Load() > 3 })
	testkit.Equal(t, eventTypes(t, db), []string{"system:error"})
}

func TestOnlyADeepCheckWritesToTheStore(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		for want, deep := range []bool{false, true} {
			testkit.OK(t, maintenance.StoreProbe(db).Check(t.Context(), deep))
			counters, err := store.View(t.Context(), db, func(tx *store.Tx) (map[string]int64, error) { return store.Counters(tx, "health.") })
			testkit.OK(t, err)
			testkit.Equal(t, counters["writes"], int64(want))
		}
	})
}
