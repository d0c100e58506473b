package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// RunRef names a run.
type RunRef struct {
	RunID string `json:"runId" min:"1" jsonschema:"The run's id"`
}

func (ts *WorkflowTools) workflowCancel() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "workflow/cancel", Title: "Cancel a workflow run", Permission: "workflow.execute", Effect: pipeline.Removes,
		Description: "Stop a run's unfinished steps. Use it to give a run up.",
		Returns:     "the run, once its processes are gone.",
		Errors:      "not_found.",
		Example:     `{"runId":"9WZ3FC"}`,
	}, func(ctx context.Context, in RunRef) (runResult, error) {
		err := ts.DB.Write(ctx, func(tx *store.Tx) error {
			run, err := runs.Get(tx, in.RunID)
			if err != nil {
				return err
			}
			if !run.Status.Ended() {
				tx.Subject = run.ID
			}
			return lifecycle.CancelRun(tx, run)
		})
		if err == nil {
			err = awaitStopped(ctx, ts.DB, ts.Bus)
		}
		if err != nil {
			return runResult{}, err
		}
		run, err := ts.getRun(ctx, in.RunID)
		return runResult{run}, err
	})
}
