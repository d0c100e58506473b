package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

func (ts *TaskTools) reviewPrompt() pipeline.Prompt {
	return pipeline.Prompt{
		Name: "review", Title: "Review a task's work", Description: "Judge a task by its evidence.",
		Argument: "taskId", About: "The task's id", Table: "tasks", Permission: "tasks.status",
		Text: func(ctx context.Context, id string) (string, error) {
			record, err := asJSON(ts.task)(ctx, id)
			return "Review this claude-flow task:\n\n" + text.Fence(text.Head(record, 50_000)) + `

The daemon itself saw status, verified and checks; output.text is only the agent's account. Read tasksLogs, and its changes with tasksStatus and diff, since work that is not merged is only on its branch. Say whether it did what the description asked, whether the checks really prove that, and what is missing. If it failed, propose feedback for tasksRetry.`, err
		},
	}
}
