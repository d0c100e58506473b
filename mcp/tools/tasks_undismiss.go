package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
)

// TaskAction is the input of a method that acts on a task, and needs to know no more.
type TaskAction struct {
	TaskRef
	Precondition
}

func (ts *TaskTools) tasksUndismiss() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/undismiss", Title: "Undo a dismissal", Permission: "tasks.cancel", Effect: pipeline.Adds, Unlisted: true, Fast: true,
		Description: "Put a task that tasksCancel has dismissed back among those that need a person.",
		Returns:     "the task.",
		Errors:      "conflict if it has changed since ifRevision; not_found.",
		Example:     `{"taskId":"7QK2MD"}`,
	}, func(ctx context.Context, in TaskAction) (taskResult, error) {
		return store.Update(ctx, ts.DB, func(tx *store.Tx) (taskResult, error) {
			row, err := changeableTask(ctx, tx, in.TaskID)
			if err != nil {
				return taskResult{}, err
			}
			if err := in.check(row); err != nil {
				return taskResult{}, err
			}
			if err := lifecycle.Undismiss(tx, row); err != nil {
				return taskResult{}, err
			}
			task, err := ts.Rules.Describe(tx, row)
			return taskResult{task}, err
		})
	})
}
