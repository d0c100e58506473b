package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/maintenance"
)

// HealthQuery is the input of system/health.
type HealthQuery struct {
	Deep bool `json:"deep,omitempty" jsonschema:"Also commit a write to the store"`
}

func (ts *SystemTools) systemHealth() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "system/health", Title: "Check the daemon's health", Permission: "system.health", Effect: pipeline.Reads,
		Description: "Check the store, the runtimes and the circuit breakers now. Use it to explain failures.",
		Returns:     "a status, and each component's.",
		Errors:      "none.",
		Example:     `{"deep":true}`,
	}, func(ctx context.Context, in HealthQuery) (maintenance.HealthReport, error) {
		return ts.Health.Check(ctx, in.Deep), nil
	})
}
