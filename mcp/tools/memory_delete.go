package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

// EntryRef names a memory entry.
type EntryRef struct {
	EntryID string `json:"entryId" min:"1" jsonschema:"The entry's id"`
}

type deleteResult struct {
	EntryRef
	Status string `json:"status" jsonschema:"Always deleted"`
}

func (ts *MemoryTools) memoryDelete() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "memory/delete", Title: "Forget an entry", Permission: "memory.delete", Effect: pipeline.Removes, Fast: true,
		Description: "Delete an entry with its versions. Use it for one that is wrong.",
		Returns:     "its id.",
		Errors:      "not_found.",
		Example:     `{"entryId":"4HX9TB"}`,
	}, func(ctx context.Context, in EntryRef) (deleteResult, error) {
		entry, err := store.Update(ctx, ts.DB, func(tx *store.Tx) (*memory.Entry, error) { return memorydb.Delete(tx, in.EntryID) })
		if err != nil {
			return deleteResult{}, err
		}
		return deleteResult{EntryRef{entry.ID}, "deleted"}, nil
	})
}
