package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// asJSON makes a resource's reader of a function that returns a record.
func asJSON[T any](read func(context.Context, string) (T, error)) func(context.Context, string) (string, error) {
	return func(ctx context.Context, id string) (string, error) {
		record, err := read(ctx, id)
		if err != nil {
			return "", err
		}
		data, err := schema.Encode(record)
		return string(data), err
	}
}

const jsonType = "application/json"

// completeID completes the id in a resource's URI or a prompt's argument.
func (ts *TaskTools) completeID(ctx context.Context, table, prefix string) ([]string, error) {
	return store.View(ctx, ts.DB, func(tx *store.Tx) ([]string, error) { return taskdb.IDsWithPrefix(tx, table, prefix) })
}
