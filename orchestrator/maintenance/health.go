package maintenance

import (
	"context"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/store"
)

// HealthStatus is how well something works.
type HealthStatus string

// The statuses. A daemon that is Degraded can do only some of its work.
const (
	Healthy   HealthStatus = "healthy"
	Degraded  HealthStatus = "degraded"
	Unhealthy HealthStatus = "unhealthy"
)

const probeTimeout = 5 * time.Second

// HealthReport is the result of system/health.
type HealthReport struct {
	Healthy    bool                 `json:"healthy" jsonschema:"The status is healthy"`
	Status     HealthStatus         `json:"status" jsonschema:"healthy, degraded or unhealthy: that of the worst component"`
	Components map[string]Component `json:"components" jsonschema:"Each part's status, and what is wrong with it"`
}

// Component is the health of one part.
type Component struct {
	Status  HealthStatus `json:"status" jsonschema:"healthy, degraded or unhealthy"`
	Message string       `json:"message,omitempty" jsonschema:"What is wrong"`
}

// Probe checks one part.
type Probe struct {
	Name string
	// Failing is the status of the part when Check fails.
	Failing HealthStatus
	Check   func(ctx context.Context, deep bool) error
}

// Monitor checks whether the daemon can do its work: it is as healthy as its worst Probe. Set its exported fields first.
// The probes run at intervals and on request, and /readyz answers from the last result.
type Monitor struct {
	Probes   []Probe
	DB       *store.DB
	Settings *config.Live
	Metrics  *metrics.Metrics
	Log      *zap.Logger

	unready atomic.Bool
}

// Check runs every probe now.
func (m *Monitor) Check(ctx context.Context, deep bool) HealthReport {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
	defer cancel()
	report := HealthReport{Status: Healthy, Components: map[string]Component{}}
	for _, probe := range m.Probes {
		part := Component{Status: Healthy}
		if err := probe.Check(ctx, deep); err != nil {
			part = Component{probe.Failing, m.Settings.Get().Mask(err.Error())}
			if report.Status != Unhealthy {
				report.Status = probe.Failing
			}
		}
		report.Components[probe.Name] = part
	}
	report.Healthy = report.Status == Healthy
	m.unready.Store(report.Status == Unhealthy)
	return report
}

// Ready reports whether the last check found the daemon able to work. If not it checks again, so that a recovery shows at once.
func (m *Monitor) Ready() bool {
	return !m.unready.Load() || m.Check(context.Background(), false).Status != Unhealthy
}

// Run checks at every mcp.loadBalancer.healthCheckInterval until ctx ends, and announces each change to a status other than healthy.
func (m *Monitor) Run(ctx context.Context) {
	last := Healthy
	for {
		changed := m.Settings.Changed()
		select {
		case <-time.After(m.Settings.Get().MCP.LoadBalancer.HealthCheckInterval.Std()):
		case <-changed:
			continue
		case <-ctx.Done():
			return
		}
		report := m.Check(ctx, false)
		m.Metrics.Count(metrics.HealthCheck, string(report.Status))
		if report.Status != last && !report.Healthy {
			m.Log.Warn("the daemon is "+string(report.Status), zap.Any("components", report.Components))
			if err := m.DB.Write(ctx, func(tx *store.Tx) error { return events.Append(tx, "system:error", "daemon", report) }); err != nil {
				m.Log.Error("cannot announce that", zap.Error(err))
			}
		}
		last = report.Status
	}
}

// StoreProbe returns the probe of the store. A deep check also commits a write, as does every check while the disk refuses writes.
func StoreProbe(db *store.DB) Probe {
	return Probe{Name: "store", Failing: Unhealthy, Check: func(ctx context.Context, deep bool) error {
		if _, err := store.View(ctx, db, events.LastSeq); err != nil || !deep && db.LastWriteError() == nil {
			return err
		}
		return db.Write(ctx, func(tx *store.Tx) error { return store.AddToCounter(tx, "health.writes", 1) })
	}}
}
