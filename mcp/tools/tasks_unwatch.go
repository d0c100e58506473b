package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// UnwatchInput is the input of tasks/unwatch.
type UnwatchInput struct {
	Label string `json:"label" min:"1" max:"200" jsonschema:"The label"`
}

// UnwatchResult is its result.
type UnwatchResult struct {
	Stopped bool `json:"stopped" jsonschema:"False if the label was not watched"`
}

func (ts *TaskTools) tasksUnwatch() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/unwatch", Title: "Stop watching a label", Permission: "tasks.cancel", Effect: pipeline.Removes, Unlisted: true,
		Description: "Stop importing the issues with a label. The tasks that exist go on.",
		Returns:     "whether it was watched.",
		Example:     `{"label":"agent"}`,
	}, func(ctx context.Context, in UnwatchInput) (UnwatchResult, error) {
		if err := refuseBacklogToAttempt(ctx); err != nil {
			return UnwatchResult{}, err
		}
		return store.Update(ctx, ts.DB, func(tx *store.Tx) (UnwatchResult, error) {
			watch, err := taskdb.WatchOf(tx, in.Label)
			if watch == nil {
				return UnwatchResult{}, err
			}
			return UnwatchResult{Stopped: true}, taskdb.DeleteWatch(tx, watch)
		})
	})
}
