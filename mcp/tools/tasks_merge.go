package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// MergeInput is the input of tasks/merge.
type MergeInput struct {
	TaskRef
	PR *bool `json:"pr,omitempty" jsonschema:"Land it by a pull request"`
}

func (ts *TaskTools) tasksMerge() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/merge", Title: "Merge a task's work", Permission: "tasks.merge", Effect: pipeline.Executes,
		Description: "Land a completed task's branch on its base, if its checks pass there. Use it after review, then tasksWait.",
		Returns:     "the task, running until it lands.",
		Errors:      "conflict if it is not completed or changed nothing; forbidden as tasksRetry is.",
		Example:     `{"taskId":"7QK2MD"}`,
	}, func(ctx context.Context, in MergeInput) (taskResult, error) {
		ts.NoticeLandings.run(ctx, in.TaskID)
		if in.PR != nil && *in.PR {
			if err := ts.Rules.CheckForge(ctx); err != nil {
				return taskResult{}, err
			}
		}
		return ts.restart(ctx, in.TaskID, func(tx *store.Tx, task *taskdb.Row) error { return ts.Rules.QueueMerge(tx, task, in.PR) })
	})
}
