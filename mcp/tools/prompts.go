package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

func summarisePrompt() pipeline.Prompt {
	return pipeline.Prompt{
		Name: "summarise", Title: "Summarise a text", Description: "Ask for a short summary of a text.",
		Argument: "text", About: "The text to summarise", Permission: auth.Anyone,
		Text: func(_ context.Context, source string) (string, error) {
			return "Summarise the text below in a few sentences. Keep its facts and figures, and add nothing.\n\n" + text.Fence(source), nil
		},
	}
}

func planPrompt() pipeline.Prompt {
	return pipeline.Prompt{
		Name: "plan", Title: "Plan work for agents", Description: "Split a goal into tasks that can be checked, and queue them.",
		Argument: "goal", About: "What should be true in the end", Permission: "tasks.create",
		Text: func(_ context.Context, goal string) (string, error) {
			return "Plan this goal as claude-flow tasks:\n\n" + text.Fence(goal) + `

Search memoryQuery for what is already known. Then split the goal into tasks that one agent can each finish alone. Give each a description that needs no other context, and verify commands that fail now and will pass when it is done. Make a task depend on those whose work it builds on, or whose files it changes too. Show me the plan, and once I agree, queue it with tasksCreate.`, nil
		},
	}
}

func (ts *TaskTools) reviewPrompt() pipeline.Prompt {
	return pipeline.Prompt{
		Name: "review", Title: "Review a task's work", Description: "Judge a task by its evidence.",
		Argument: "taskId", About: "The task's id", Table: "tasks", Permission: "tasks.status",
		Text: func(ctx context.Context, id string) (string, error) {
			record, err := asJSON(ts.getTask)(ctx, id)
			return "Review this claude-flow task:\n\n" + text.Fence(text.Head(record, 50_000)) + `

The daemon itself saw status, verified, checks and evidence; output.text is only the agent's account. Read tasksLogs, and its changes with tasksStatus and diff, since work that is not merged is only on its branch. Say whether it did what the description asked, whether the checks really prove that, and what is missing. If it failed, propose feedback for tasksRetry.`, err
		},
	}
}
