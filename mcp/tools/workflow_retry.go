package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// RunRetry is the input of workflow/retry.
type RunRetry struct {
	RunID  string       `json:"runId" min:"1" jsonschema:"The run's id"`
	Budget tasks.Budget `json:"budget,omitzero" jsonschema:"A new limit for the whole run"`
}

func (ts *WorkflowTools) workflowRetry() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "workflow/retry", Title: "Retry a workflow run", Permission: "workflow.execute", Effect: pipeline.Executes, Unlisted: true,
		Description: "Run again the steps of a run that failed or were cancelled, and no others. They run as they were planned, whatever the file says now.",
		Returns:     "the run.",
		Errors:      "conflict if there is no such step; forbidden if starting the run needed exec; not_found.",
		Example:     `{"runId":"9WZ3FC"}`,
	}, func(ctx context.Context, in RunRetry) (runResult, error) {
		err := ts.DB.Write(ctx, func(tx *store.Tx) error {
			run, err := runs.Get(tx, in.RunID)
			if err != nil {
				return err
			}
			tx.Subject = run.ID
			return ts.Rules.RetryRun(tx, run, in.Budget, func(task *taskdb.Row) error { return authorizeRestart(ctx, task) })
		})
		if err != nil {
			return runResult{}, err
		}
		run, err := ts.getRun(ctx, in.RunID)
		return runResult{run}, err
	})
}
