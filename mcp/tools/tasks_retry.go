package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// TaskRetry is the input of tasks/retry.
type TaskRetry struct {
	TaskRef
	Precondition
	Feedback string       `json:"feedback,omitempty" max:"100000" jsonschema:"What to do differently, or the answer to its question"`
	Budget   tasks.Budget `json:"budget,omitzero" jsonschema:"A new limit, which counts earlier attempts"`
}

func (ts *TaskTools) tasksRetry() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/retry", Title: "Retry a task", Permission: "tasks.create", Effect: pipeline.Executes, Fast: true,
		Description: "Run a task again, with fresh attempts. Use it after a failure, or with feedback on held or unmerged work. It revives its dependents.",
		Returns:     "the task.",
		Errors:      "conflict if it is under way, merged or out of budget, or a dependency has failed; forbidden if creating it needed exec.",
		Example:     `{"taskId":"7QK2MD","feedback":"Leave the tests as they are"}`,
	}, func(ctx context.Context, in TaskRetry) (taskResult, error) {
		// A client's list has no room for tasks/answer.
		if task, err := ts.getTask(ctx, in.TaskID); err == nil && task.Question != nil && in.Feedback != "" && in.Budget == (tasks.Budget{}) {
			return ts.sendMessage(ctx, MessageInput{in.TaskRef, in.Precondition, in.Feedback}, ts.Rules.AnswerQuestion)
		}
		return ts.restart(ctx, in.TaskID, func(tx *store.Tx, row *taskdb.Row) error {
			if err := in.check(row); err != nil {
				return err
			}
			return ts.Rules.Retry(tx, row, in.Feedback, in.Budget)
		})
	})
}

// restart applies a change that makes an ended task run again, if the caller may.
func (ts *TaskTools) restart(ctx context.Context, ref string, change func(*store.Tx, *taskdb.Row) error) (taskResult, error) {
	return store.Update(ctx, ts.DB, func(tx *store.Tx) (taskResult, error) {
		row, err := restartableTask(ctx, tx, ref)
		if err != nil {
			return taskResult{}, err
		}
		if err := change(tx, row); err != nil {
			return taskResult{}, err
		}
		task, err := ts.Rules.Describe(tx, row)
		return taskResult{task}, err
	})
}
