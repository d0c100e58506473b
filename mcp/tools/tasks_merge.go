package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
)

func (ts *TaskTools) tasksMerge() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/merge", Title: "Merge a task's work", Permission: "tasks.merge", Effect: pipeline.Executes, Fast: true,
		Description: "Land a completed task's branch on its base, if its checks pass there. Use it after review, then tasksWait.",
		Returns:     "the task, running until it lands.",
		Errors:      "conflict if it is not completed or changed nothing; forbidden as tasksRetry is.",
		Example:     `{"taskId":"7QK2MD"}`,
	}, func(ctx context.Context, in TaskRef) (taskResult, error) {
		return ts.restart(ctx, in.TaskID, lifecycle.QueueMerge)
	})
}
