package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/fulltext"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

const (
	// A list shows briefEntry of each entry's content until it has shown briefPage, and briefText of the rest.
	briefEntry, briefPage = 1000, 8000
	// wholeEntries is how many bytes of one entry's versions are shown uncut.
	wholeEntries = 2 << 20
)

// EntryList is the result of memory/query.
type EntryList struct {
	Entries []*memory.Entry `json:"entries" jsonschema:"The best matches first, or with no search the newest"`
	pageCounts
}

func (ts *MemoryTools) memoryQuery() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "memory/query", Title: "Search the memory", Permission: "memory.read", Effect: pipeline.Reads, Fast: true,
		Description: "Search the shared memory by words, not meanings. Use it first, for what others found.",
		Returns:     "entries. Long ones are cut, except by entryId or key.",
		Errors:      "not_found for an unknown entryId.",
		Example:     `{"search":"parser tabs","limit":5}`,
	}, ts.findEntries)
}

func (ts *MemoryTools) findEntries(ctx context.Context, in memorydb.Query) (EntryList, error) {
	return store.View(ctx, ts.DB, func(tx *store.Tx) (_ EntryList, err error) {
		if in.AgentID, err = resolveAuthor(tx, in.AgentID); err != nil {
			return EntryList{}, err
		}
		entries, total, err := memorydb.Find(tx, in)
		size, shown, search := 0, 0, fulltext.Parse(in.Search, in.Prefix)
		for _, e := range entries {
			size += len(e.Content) + len(e.Context)
			if in.EntryID == "" && in.Key == "" || size > wholeEntries {
				e.Content = search.Excerpt(e.Content, min(briefEntry, max(briefText, briefPage-shown)))
				e.Context = briefJSON(e.Context)
				shown += len(e.Content)
			}
		}
		return EntryList{entries, pageCounts{len(entries), total}}, err
	})
}
