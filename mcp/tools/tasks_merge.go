package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
)

func (ts *TaskTools) tasksMerge() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/merge", Title: "Merge a task's work", Permission: "tasks.merge", Effect: pipeline.Executes, Fast: true,
		Description: "Land a completed task's branch on the one it started from, if its checks pass on the two together. Use it after review. Follow it with tasksWait.",
		Returns:     "the task, which is running until it has landed.",
		Errors:      "conflict if it is not completed or changed nothing; forbidden as tasksRetry is.",
		Example:     `{"taskId":"7QK2MD"}`,
	}, func(ctx context.Context, in TaskRef) (taskResult, error) {
		return ts.restart(ctx, in.TaskID, lifecycle.QueueMerge)
	})
}
