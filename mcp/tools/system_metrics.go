package tools

import (
	"cmp"
	"context"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/mcp/gateway"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// MetricsQuery is the input of system/metrics.
type MetricsQuery struct {
	TimeRange string `json:"timeRange,omitempty" enum:"1h,6h,24h,7d" jsonschema:"How far back (default 1h), at most to the daemon's start"`
}

// Metrics is the result of system/metrics.
type Metrics struct {
	TimeRange string       `json:"timeRange" jsonschema:"The range"`
	Metrics   metricValues `json:"metrics" jsonschema:"The figures"`
}

type metricValues struct {
	TotalRequests       int64            `json:"totalRequests" jsonschema:"Calls of tools and direct methods"`
	SuccessfulRequests  int64            `json:"successfulRequests" jsonschema:"Those that succeeded"`
	FailedRequests      int64            `json:"failedRequests" jsonschema:"Those that failed"`
	AverageResponseTime float64          `json:"averageResponseTime" jsonschema:"Their mean time in milliseconds, waiting included"`
	ToolInvocations     map[string]int64 `json:"toolInvocations" jsonschema:"Calls by method"`
	RateLimitedRequests int64            `json:"rateLimitedRequests" jsonschema:"Requests refused by a rate limit, which are not among the calls"`
	QueueRefusals       int64            `json:"queueRefusals" jsonschema:"Calls refused by a full request queue"`
	CircuitBreakerTrips int64            `json:"circuitBreakerTrips" jsonschema:"Times that a breaker opened"`
	HealthChecks        map[string]int64 `json:"healthChecks,omitempty" jsonschema:"Periodic checks by result"`
	Assignments         map[string]int64 `json:"assignments,omitempty" jsonschema:"Tasks given to agents, by strategy"`
	ActiveSessions      int              `json:"activeSessions" jsonschema:"Sessions now"`
	Servers             []gateway.State  `json:"servers" jsonschema:"The upstream servers, with their calls whatever the range"`
	QueuedRequests      int64            `json:"queuedRequests" jsonschema:"Calls in the request queue now"`
}

func (ts *SystemTools) systemMetrics() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "system/metrics", Title: "Show call metrics", Permission: "system.metrics", Effect: pipeline.Reads, Fast: true,
		Description: "Count the daemon's calls. Use it to judge load and errors.",
		Returns:     "counts and the mean response time.",
		Errors:      "unavailable if mcp.enableMetrics is false.",
		Example:     `{"timeRange":"24h"}`,
	}, func(_ context.Context, in MetricsQuery) (Metrics, error) {
		if !ts.Settings.Get().MCP.EnableMetrics {
			return Metrics{}, fault.New(fault.Unavailable, "metrics are off; set mcp.enableMetrics")
		}
		in.TimeRange = cmp.Or(in.TimeRange, "1h")
		hours := map[string]time.Duration{"1h": 1, "6h": 6, "24h": 24, "7d": 7 * 24}[in.TimeRange]
		t := ts.Pipeline.Metrics.Last(hours * time.Hour)
		_, queued := ts.Pipeline.Load()
		total := t.Succeeded + t.Failed
		return Metrics{in.TimeRange, metricValues{
			TotalRequests: total, SuccessfulRequests: t.Succeeded, FailedRequests: t.Failed,
			AverageResponseTime: float64(t.Time.Microseconds()/max(1, total)) / 1000,
			ToolInvocations:     t.Calls,
			RateLimitedRequests: t.Sum(metrics.RateLimited), QueueRefusals: t.Sum(metrics.QueueFull), CircuitBreakerTrips: t.Sum(metrics.BreakerTrip),
			HealthChecks: t.Counts[metrics.HealthCheck], Assignments: t.Counts[metrics.Assignment],
			ActiveSessions: len(ts.Server.Sessions()), QueuedRequests: queued, Servers: ts.Gateway.States(),
		}}, nil
	})
}
