package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

func (ts *TaskTools) tasksAllow() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/allow", Title: "Say that a value is no secret", Permission: "approvals.decide", Effect: pipeline.Executes, Unlisted: true,
		Description: "Say that the values for which a task's work was last rejected are no secrets, so that any task may commit them. A task that has failed is retried.",
		Returns:     "the task.",
		Errors:      "conflict if its latest work was not rejected for a secret; not_found; forbidden as tasksRetry is.",
		Example:     `{"taskId":"7QK2MD"}`,
	}, func(ctx context.Context, in TaskRef) (taskResult, error) {
		return ts.restart(ctx, in.TaskID, ts.Rules.AllowSecrets)
	})
}
