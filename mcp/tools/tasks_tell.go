package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// MessageInput is the input of tasks/tell and tasks/answer.
type MessageInput struct {
	TaskRef
	Precondition
	Text string `json:"text" min:"1" max:"20000" jsonschema:"What to say"`
}

func (ts *TaskTools) tasksTell() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/tell", Title: "Tell a task's agent something", Permission: "tasks.create", Effect: pipeline.Executes, Fast: true, ForAttempts: true,
		Description: "Give a message to the agent of a task that runs or waits. Use it to correct work without cancelling it.",
		Returns:     "the task.",
		Errors:      "conflict if its work is finished or it has no agent; forbidden as tasksRetry is, and without approvals.decide for a task with approval.",
		Example:     `{"taskId":"7QK2MD","text":"Keep the old flag working"}`,
	}, func(ctx context.Context, in MessageInput) (taskResult, error) {
		return ts.sendMessage(ctx, in, ts.Rules.Tell)
	})
}

// sendMessage needs what a retry with feedback does. A message could change what a person has approved, so for such a task it must be a person's.
func (ts *TaskTools) sendMessage(ctx context.Context, in MessageInput, send func(tx *store.Tx, task *taskdb.Row, text, by string) error) (taskResult, error) {
	caller := auth.From(ctx)
	return store.Update(ctx, ts.DB, func(tx *store.Tx) (taskResult, error) {
		task, err := restartableTask(ctx, tx, in.TaskID)
		for reached := task; err == nil; { // an answer goes on to the child for which a task asks
			if reached.NeedsApproval {
				err = caller.Require("approvals.decide", "a message for a task with approval")
			}
			if err != nil || reached.Question == nil || reached.Dialogue.ForChild == "" {
				break
			}
			reached, err = taskdb.Get(tx, reached.Dialogue.ForChild)
		}
		if err == nil {
			err = in.check(task)
		}
		if err == nil {
			err = send(tx, task, in.Text, caller.Name)
		}
		if err != nil {
			return taskResult{}, err
		}
		described, err := ts.describe(ctx, tx, task.ID)
		return taskResult{described}, err
	})
}
