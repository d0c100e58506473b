package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

func (ts *MemoryTools) resources() []pipeline.Resource {
	return []pipeline.Resource{{
		URI: "claude-flow://memory", Name: "memory", Description: "The 50 newest memory entries, in brief.",
		MIMEType: jsonType, Permission: "memory.read", Family: "memory:",
		Read: asJSON(func(ctx context.Context, _ string) (Entries, error) { return ts.findEntries(ctx, memorydb.Query{}) }),
	}, {
		URI: "claude-flow://memory/{id}", Name: "memory-entry", Description: "A memory entry, whole.",
		MIMEType: jsonType, Permission: "memory.read", Family: "memory:", Table: "entries",
		Read: asJSON(func(ctx context.Context, id string) (*memory.Entry, error) {
			return store.View(ctx, ts.DB, func(tx *store.Tx) (*memory.Entry, error) { return memorydb.Get(tx, id) })
		}),
	}}
}
