package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/call"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

type taskRef struct {
	TaskID string `json:"taskId" min:"1" jsonschema:"The task's id"`
}

type wholeTask struct {
	Task tasks.Task `json:"task" jsonschema:"The task"`
}

// taskResult is wholeTask for the other tools, whose schemas would otherwise each repeat its fields.
type taskResult struct {
	Task tasks.Task `json:"task" opaque:"true" jsonschema:"The task, as tasksStatus shows it"`
}

func (k *Kit) tasksStatus() *call.Tool {
	return call.Define(call.Tool{
		Name: "tasks/status", Title: "Show a task", Permission: "tasks.status", Effect: call.Reads,
		Description: "Show one task whole. Use it to read the evidence: its output, checks and attempts, or why it is waiting.",
		Returns:     "the task.",
		Errors:      "not_found.",
		Example:     `{"taskId":"7QK2MD"}`,
	}, func(ctx context.Context, in taskRef) (wholeTask, error) {
		task, err := k.task(ctx, in.TaskID)
		return wholeTask{task}, err
	})
}

func (k *Kit) task(ctx context.Context, ref string) (tasks.Task, error) {
	return store.View(ctx, k.DB, func(tx *store.Tx) (tasks.Task, error) { return k.describe(tx, ref) })
}

func (k *Kit) describe(tx *store.Tx, ref string) (tasks.Task, error) {
	row, err := tasks.Get(tx, ref)
	if err != nil {
		return tasks.Task{}, err
	}
	return k.Rules.Describe(tx, row)
}
