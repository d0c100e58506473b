package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks"
)

// TaskRef names a task.
type TaskRef struct {
	TaskID string `json:"taskId" min:"1" jsonschema:"The task's id"`
}

// TaskQuery is the input of tasks/status.
type TaskQuery struct {
	TaskRef
	Diff bool `json:"diff,omitempty" jsonschema:"Add the patch of its changes"`
}

// MaxDiff is about as much as a model can read at once.
const MaxDiff = 200_000

// TaskStatusResult is the result of tasks/status.
type TaskStatusResult struct {
	Task tasks.Task `json:"task" jsonschema:"The task"`
	Diff *string    `json:"diff,omitempty" jsonschema:"The first 200 KB of the patch, if asked for"`
}

// taskResult is TaskStatusResult for the other tools, whose schemas would otherwise each repeat its fields.
type taskResult struct {
	Task tasks.Task `json:"task" opaque:"true" jsonschema:"The task, as tasksStatus shows it"`
}

func (ts *TaskTools) tasksStatus() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/status", Title: "Show a task", Permission: "tasks.status", Effect: pipeline.Reads, Fast: true,
		Description: "Show one task whole. Use it for its output, evidence and diff, or why it waits.",
		Returns:     "the task.",
		Errors:      "not_found.",
		Example:     `{"taskId":"7QK2MD"}`,
	}, func(ctx context.Context, in TaskQuery) (TaskStatusResult, error) {
		task, err := ts.getTask(ctx, in.TaskID)
		if err == nil && task.Status == tasks.Completed && task.Changes != nil && len(task.Changes.Files) > 0 {
			ts.NoticeLandings.run(ctx, task.ID)
			task, err = ts.getTask(ctx, task.ID)
		}
		if err != nil || !in.Diff {
			return TaskStatusResult{Task: task}, err
		}
		var patch string
		if c := task.Changes; c != nil && c.From != c.Commit {
			if err := ts.fetchWork(ctx, task); err != nil {
				return TaskStatusResult{}, err
			}
			if patch, err = ts.Repo.Diff(ctx, c.From, c.Commit); err != nil {
				return TaskStatusResult{}, errNoCommits(task, err)
			}
			secrets, err := secretsOf(ctx, ts.DB, ts.Rules, task.ID)
			if err != nil {
				return TaskStatusResult{}, err
			}
			patch = secrets.Mask(patch)
		}
		return TaskStatusResult{task, new(text.Head(patch, MaxDiff))}, nil
	})
}

func (ts *TaskTools) getTask(ctx context.Context, ref string) (tasks.Task, error) {
	task, err := store.View(ctx, ts.DB, func(tx *store.Tx) (tasks.Task, error) { return ts.describe(ctx, tx, ref) })
	if store.IsConnectionLost(err) && auth.From(ctx).TaskID == "" {
		return ts.cache.get(ref, err)
	} else if err == nil {
		ts.cache.put(ts.DB, task)
	}
	return task, err
}

func (ts *TaskTools) describe(ctx context.Context, tx *store.Tx, ref string) (tasks.Task, error) {
	row, err := readableTask(ctx, tx, ref)
	if err != nil {
		return tasks.Task{}, err
	}
	return ts.Rules.Describe(tx, row)
}
