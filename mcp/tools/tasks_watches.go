package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// WatchList is the result of tasks/watches.
type WatchList struct {
	Watches []taskdb.Watch `json:"watches" jsonschema:"The labels that are watched"`
}

func (ts *TaskTools) tasksWatches() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/watches", Title: "List the labels that are watched", Permission: "tasks.list", Effect: pipeline.Reads, Unlisted: true,
		Description: "List the labels whose issues the daemon goes on importing.",
		Returns:     "each watch, with the issues that it does not take, and why.",
		Example:     `{}`,
	}, func(ctx context.Context, _ struct{}) (WatchList, error) {
		out := WatchList{Watches: []taskdb.Watch{}}
		if err := refuseBacklogToAttempt(ctx); err != nil {
			return out, err
		}
		rows, err := store.View(ctx, ts.DB, taskdb.Watches)
		for _, row := range rows {
			out.Watches = append(out.Watches, row.Watch)
		}
		return out, err
	})
}
