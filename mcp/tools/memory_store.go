package tools

import (
	"cmp"
	"context"

	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

type storeResult struct {
	EntryID string        `json:"entryId" jsonschema:"The entry's id"`
	Entry   *memory.Entry `json:"entry" jsonschema:"The entry"`
}

func (ts *MemoryTools) memoryStore() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "memory/store", Title: "Remember something", Permission: "memory.write", Fast: true,
		Description: "Write to the shared memory. Use it to pass on a finding, decision or pitfall.",
		Returns:     "the entry.",
		Errors:      "invalid above 1 MiB; not_found for an unknown parent.",
		Example:     `{"content":"The parser rejects tabs","tags":["parser"]}`,
	}, func(ctx context.Context, in memory.Spec) (storeResult, error) {
		caller := auth.From(ctx)
		in.SessionID = cmp.Or(in.SessionID, caller.SessionID)
		if caller.AgentID != "" {
			in.AgentID = caller.AgentID // an agent cannot write in another's name
		}
		return store.Update(ctx, ts.DB, func(tx *store.Tx) (_ storeResult, err error) {
			if in.AgentID, err = resolveAuthor(tx, in.AgentID); err != nil {
				return storeResult{}, err
			}
			entry, err := memorydb.Store(tx, in, authorOf(caller))
			if err != nil {
				return storeResult{}, err
			}
			return storeResult{entry.ID, entry}, nil
		})
	})
}

func authorOf(caller *auth.Caller) memorydb.Author {
	by := memorydb.Author{AgentID: caller.AgentID, TaskID: caller.TaskID, CannotDelete: !caller.Can("memory.delete")}
	if by.TaskID != "" {
		by.SessionID = caller.SessionID
	}
	return by
}

// resolveAuthor returns the id of the agent that ref stands for. Any other text is a label of the caller's own, and stays as it is.
func resolveAuthor(tx *store.Tx, ref string) (string, error) {
	if ref == "" {
		return "", nil
	}
	agent, err := roster.Get(tx, ref)
	if fault.Is(err, fault.NotFound) {
		return ref, nil
	} else if err != nil {
		return "", err
	}
	return agent.ID, nil
}
