package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/logging"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/maintenance"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

func (o *Orchestrator) openLog() error {
	settings := o.kit.Settings.Get().Logging
	out := cmp.Or(o.options.Log, io.Writer(os.Stderr))
	if settings.Destination != "console" {
		file, err := o.kit.Project.OpenLog()
		if err != nil {
			return err
		}
		o.closers = append(o.closers, file.Close)
		if settings.Destination == "both" && !sameFile(out, file) {
			out = io.MultiWriter(out, file)
		} else {
			out = file
		}
	}
	o.log, o.level = logging.New(out, o.kit.Settings)
	return nil
}

// sameFile is true of a detached daemon, whose standard error is the log file already.
func sameFile(w io.Writer, file *os.File) bool {
	other, ok := w.(*os.File)
	if !ok {
		return false
	}
	a, errA := other.Stat()
	b, errB := file.Stat()
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// monitor returns the health checks, and shows Prometheus the state of the parts.
func (o *Orchestrator) monitor(counts *metrics.Metrics) *maintenance.Monitor {
	k := o.kit
	counts.Gauge("tasks", "status", "Tasks by status.", counted(k.DB, taskdb.Counts))
	counts.Gauge("agents", "status", "Agents by status.", counted(k.DB, roster.Counts))
	counts.Gauge("sessions", "transport", "Connected clients.", func() map[string]int64 {
		sessions := map[string]int64{"stdio": 0, "ws": 0, "http": 0}
		for _, s := range k.Server.Sessions() {
			sessions[s.Transport]++
		}
		return sessions
	})
	counts.Gauge("requests_in_flight", "state", "Calls being handled, and calls waiting for a place.", func() map[string]int64 {
		active, queued := k.Pipeline.Load()
		return map[string]int64{"active": active, "queued": queued}
	})
	return &maintenance.Monitor{DB: k.DB, Settings: k.Settings, Metrics: counts, Log: o.log, Probes: []maintenance.Probe{
		maintenance.StoreProbe(k.DB),
		{Name: "lock", Failing: maintenance.Unhealthy, Check: func(context.Context, bool) error {
			if o.lock.Held() {
				return nil
			}
			o.abandon() // a watch on the file misses the move of a folder above it
			return errors.New("the lock file has gone")
		}},
		{Name: "runtimes", Failing: maintenance.Degraded, Check: func(context.Context, bool) (err error) {
			for _, name := range k.Runtimes.Names() {
				if _, asked := k.Settings.Get().Runtimes[name]; k.Topology.Fleet == nil && (asked || name == k.Runtimes.Default()) {
					err = errors.Join(err, k.Runtimes.Installed(name))
				}
			}
			return err
		}},
		{Name: "breakers", Failing: maintenance.Degraded, Check: func(context.Context, bool) error {
			if open := k.Pipeline.OpenBreakers(); len(open) > 0 {
				return fmt.Errorf("the circuit breaker is open for %s", strings.Join(open, ", "))
			}
			return nil
		}},
	}}
}

func counted[Status ~string](db *store.DB, count func(*store.Tx) (map[Status]int64, error)) func() map[string]int64 {
	return func() map[string]int64 {
		byStatus, _ := store.View(context.Background(), db, count) // a gap in the series says that the store failed
		counts := map[string]int64{}
		for status, n := range byStatus {
			counts[string(status)] = n
		}
		return counts
	}
}
