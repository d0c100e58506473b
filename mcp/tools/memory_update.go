package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

type updateResult struct {
	Entry *memory.Entry `json:"entry" opaque:"true" jsonschema:"The new version"`
}

func (ts *MemoryTools) memoryUpdate() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "memory/update", Title: "Correct an entry", Permission: "memory.write", Fast: true,
		Description: "Store the next version of an entry. Use it with expectedVersion, to lose no one's change.",
		Returns:     "the entry.",
		Errors:      "conflict if its version has changed; not_found.",
		Example:     `{"entryId":"4HX9TB","content":"Tabs work now","expectedVersion":1}`,
	}, func(ctx context.Context, in memorydb.Revision) (updateResult, error) {
		entry, err := store.Update(ctx, ts.DB, func(tx *store.Tx) (*memory.Entry, error) {
			return memorydb.Update(tx, in, authorOf(auth.From(ctx)))
		})
		return updateResult{entry}, err
	})
}
