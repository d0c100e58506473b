package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/workflows"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

type runResult struct {
	Run workflows.Run `json:"run" jsonschema:"The run"`
}

type runQuery struct {
	RunID string          `json:"runId,omitempty" jsonschema:"The run's id, or none for a list"`
	Wait  schema.Duration `json:"wait,omitempty" jsonschema:"Wait for its end, at most 45s"`
	store.Page
}

type runStatus struct {
	Run   *workflows.Run  `json:"run,omitempty" jsonschema:"The run, if you named one"`
	Runs  []workflows.Run `json:"runs,omitzero" jsonschema:"Otherwise recent runs, newest first, without their steps"`
	Count *int            `json:"count,omitempty" jsonschema:"How many runs are here"`
	Total *int            `json:"total,omitempty" jsonschema:"How many there are in all"`
}

func (ts *WorkflowTools) workflowStatus() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "workflow/status", Title: "Show a workflow run", Permission: "workflow.list", Effect: pipeline.Reads,
		Description: "Show a run, or list recent ones. Use it with wait to follow a run.",
		Returns:     "each step's task and status.",
		Errors:      "not_found.",
		Example:     `{"runId":"9WZ3FC","wait":"30s"}`,
	}, func(ctx context.Context, in runQuery) (runStatus, error) {
		if in.RunID == "" {
			return ts.recentRuns(ctx, in.Page)
		}
		run, err := ts.getRun(ctx, in.RunID)
		if id := run.ID; err == nil && in.Wait > 0 && !run.Status.Ended() {
			pipeline.Yield(ctx)
			err = ts.Bus.Await(ctx, id, min(in.Wait.Std(), maxWait), func() (_ bool, err error) {
				run, err = ts.getRun(ctx, id)
				return run.Status.Ended(), err
			})
		}
		return runStatus{Run: &run}, err
	})
}

func (ts *WorkflowTools) getRun(ctx context.Context, ref string) (workflows.Run, error) {
	return store.View(ctx, ts.DB, func(tx *store.Tx) (workflows.Run, error) {
		row, err := runs.Get(tx, ref)
		if err != nil {
			return workflows.Run{}, err
		}
		return row.Describe(tx)
	})
}

func (ts *WorkflowTools) recentRuns(ctx context.Context, page store.Page) (runStatus, error) {
	return store.View(ctx, ts.DB, func(tx *store.Tx) (runStatus, error) {
		rows, total, err := runs.List(tx, page)
		out := runStatus{Runs: []workflows.Run{}, Count: new(len(rows)), Total: &total}
		for _, row := range rows {
			run, err := row.Describe(tx)
			if err != nil {
				return out, err
			}
			run.Tasks = nil
			out.Runs = append(out.Runs, run)
		}
		return out, err
	})
}
