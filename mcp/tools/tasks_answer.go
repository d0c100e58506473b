package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

func (ts *TaskTools) tasksAnswer() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/answer", Title: "Answer a question", Permission: "tasks.create", Effect: pipeline.Executes, Fast: true, ForAttempts: true,
		Description: "Answer a task's question, and resume its agent. Use it when tasksWait shows a question.",
		Returns:     "the task.",
		Errors:      "conflict if it has none; forbidden as tasksTell is.",
		Example:     `{"taskId":"7QK2MD","text":"SQLite"}`,
	}, func(ctx context.Context, in MessageInput) (taskResult, error) {
		return ts.sendMessage(ctx, in, ts.Rules.AnswerQuestion)
	})
}
