package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// StopInput is the input of system/stop.
type StopInput struct {
	IfIdle bool `json:"ifIdle,omitempty" jsonschema:"Refuse, with conflict, while attempts are running"`
	Now    bool `json:"now,omitempty" jsonschema:"Interrupt running attempts at once"`
}

type stopResult struct {
	Status string `json:"status" jsonschema:"Always stopping"`
}

func (ts *SystemTools) systemStop() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "system/stop", Title: "Stop the daemon", Permission: "admin.system", Effect: pipeline.Removes, Unlisted: true, Exempt: true,
		Description: "Begin to shut down. Running attempts get orchestrator.shutdownTimeout to end; the rest run again under the next daemon.",
		Example:     `{}`,
	}, func(ctx context.Context, in StopInput) (stopResult, error) {
		_ = ts.Audit.RecordChange(ctx, "daemon") // a store that has failed must not keep the daemon from stopping
		return stopResult{"stopping"}, ts.Stop(in.IfIdle, in.Now)
	})
}
