package tools

import (
	"cmp"
	"context"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

func (ts *TaskTools) resources() []pipeline.Resource {
	return []pipeline.Resource{{
		URI: "claude-flow://tasks", Name: "tasks", Description: "The 50 newest tasks, in brief.",
		MIMEType: jsonType, Permission: "tasks.list", Family: "task:",
		Read: asJSON(func(ctx context.Context, _ string) (TaskList, error) {
			return store.View(ctx, ts.DB, func(tx *store.Tx) (TaskList, error) { return ts.listTasks(tx, taskdb.Filter{}) })
		}),
	}, {
		URI: "claude-flow://tasks/{id}", Name: "task", Description: "A task, with its output, checks and attempts.",
		MIMEType: jsonType, Permission: "tasks.status", Family: "task:", Table: "tasks",
		Read: asJSON(ts.task),
	}, {
		URI: "claude-flow://tasks/{id}/log", Name: "task-log", Description: "The last 1000 lines of a task's latest attempt. Updates come when the task changes, not for each line.",
		MIMEType: "text/plain", Permission: "tasks.status", Family: "task:", Table: "tasks",
		Read: func(ctx context.Context, id string) (string, error) {
			page, err := ts.logs(ctx, LogsInput{TaskRef: TaskRef{id}, Tail: 1000})
			return cmp.Or(page.Text, "\n"), err // the SDK would leave an empty text out, and clients demand one
		},
	}}
}
