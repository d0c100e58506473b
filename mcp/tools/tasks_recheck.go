package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

func (ts *TaskTools) tasksRecheck() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/recheck", Title: "Check a task's work again", Permission: "tasks.create", Effect: pipeline.Executes, Unlisted: true, Fast: true,
		Description: "Run the checks again on work that is held, failed them or is not merged, with no agent. Its base is merged in first. Work that then passes goes on as it would have.",
		Returns:     "the task.",
		Errors:      "conflict if it is under way, is merged, or did not finish its work; not_found; forbidden as tasksRetry is.",
		Example:     `{"taskId":"7QK2MD"}`,
	}, func(ctx context.Context, in TaskAction) (taskResult, error) {
		return ts.restart(ctx, in.TaskID, func(tx *store.Tx, row *taskdb.Row) error {
			if err := in.check(row); err != nil {
				return err
			}
			return ts.Rules.Recheck(tx, row)
		})
	})
}
