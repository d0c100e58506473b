package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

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
