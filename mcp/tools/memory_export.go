package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

func (ts *MemoryTools) memoryExport() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "memory/export", Title: "Export the memory", Permission: "memory.read", Effect: pipeline.Reads,
		Description: "Export entries with their versions. Use it to copy them, not to search.",
		Returns:     "a page of about 500 KB.",
		Errors:      "invalid for a cursor.",
		Example:     `{"format":"csv"}`,
	}, func(ctx context.Context, in memorydb.ExportRequest) (memorydb.ExportPage, error) {
		secrets := ts.Rules.Secrets(ctx)
		return store.View(ctx, ts.DB, func(tx *store.Tx) (_ memorydb.ExportPage, err error) {
			if in.AgentID, err = resolveAuthor(tx, in.AgentID); err != nil {
				return memorydb.ExportPage{}, err
			}
			return memorydb.Export(tx, in, secrets)
		})
	})
}
