package daemon

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/orchestrator/maintenance"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

func (d *Daemon) newMonitor() *maintenance.Monitor {
	probes := []maintenance.Probe{
		maintenance.StoreProbe(d.db),
		{Name: "lock", Failing: maintenance.Unhealthy, Check: d.checkLock},
		{Name: "runtimes", Failing: maintenance.Degraded, Check: d.checkRuntimes},
		{Name: "breakers", Failing: maintenance.Degraded, Check: d.checkBreakers},
	}
	if fleet := d.topology.Fleet; fleet != nil {
		probes = append(probes,
			maintenance.Probe{Name: "temporal", Failing: maintenance.Degraded, Check: func(context.Context, bool) error { return fleet.Err() }},
			maintenance.Probe{Name: "workers", Failing: maintenance.Degraded, Check: d.checkWorkers})
	}
	return &maintenance.Monitor{DB: d.db, Settings: d.settings, Metrics: d.pipeline.Metrics, Log: d.log, Probes: probes}
}

func (d *Daemon) checkLock(context.Context, bool) error {
	if d.lock.Held() {
		return nil
	}
	d.lockLost() // the watch on the file misses the move of a folder above it
	return errors.New("the lock file has gone")
}

// checkRuntimes looks for the programs of the default runtime and of those in the settings, unless workers run the attempts.
func (d *Daemon) checkRuntimes(context.Context, bool) (err error) {
	for _, name := range d.runtimes.Names() {
		if _, configured := d.settings.Get().Runtimes[name]; d.topology.Fleet == nil && (configured || name == d.runtimes.Default()) {
			err = errors.Join(err, d.runtimes.CheckInstalled(name))
		}
	}
	return err
}

func (d *Daemon) checkBreakers(context.Context, bool) error {
	if open := d.pipeline.OpenBreakers(); len(open) > 0 {
		return fmt.Errorf("the circuit breaker is open for %s", strings.Join(open, ", "))
	}
	return nil
}

func (d *Daemon) checkWorkers(ctx context.Context, _ bool) error {
	live, err := store.View(ctx, d.db, cluster.Live)
	if err != nil {
		return err
	}
	if reason := cluster.NoWorker(live); reason != "" {
		return errors.New(reason)
	}
	return nil
}

// addGauges shows Prometheus the state of the parts.
func (d *Daemon) addGauges() {
	counts := d.pipeline.Metrics
	counts.RegisterGauge("tasks", "status", "Tasks by status.", countByStatus(d.db, taskdb.Counts))
	counts.RegisterGauge("agents", "status", "Agents by status.", countByStatus(d.db, lifecycle.CountAgents))
	counts.RegisterGauge("sessions", "transport", "Connected clients.", func() map[string]int64 {
		sessions := map[string]int64{"stdio": 0, "ws": 0, "http": 0}
		for _, s := range d.server.Sessions() {
			sessions[s.Transport]++
		}
		return sessions
	})
	counts.RegisterGauge("requests_in_flight", "state", "Calls being handled, and calls waiting for a place.", func() map[string]int64 {
		active, queued := d.pipeline.Load()
		return map[string]int64{"active": active, "queued": queued}
	})
}

func countByStatus[Status ~string](db *store.DB, count func(*store.Tx) (map[Status]int64, error)) func() map[string]int64 {
	return func() map[string]int64 {
		byStatus, _ := store.View(context.Background(), db, count) // a gap in the series says that the store failed
		counts := map[string]int64{}
		for status, n := range byStatus {
			counts[string(status)] = n
		}
		return counts
	}
}
