package memory

import (
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
)

// Query selects entries. It is the input of memory/query.
type Query struct {
	Search    string    `json:"search,omitempty" max:"2000" jsonschema:"Words to look for. The best matches come first"`
	EntryID   string    `json:"entryId,omitempty" jsonschema:"Only this entry, whole"`
	Key       string    `json:"key,omitempty" jsonschema:"Only the entry with this key, whole"`
	Namespace string    `json:"namespace,omitempty" jsonschema:"Only this namespace (default: all)"`
	AgentID   string    `json:"agentId,omitempty" jsonschema:"Only this agent's entries"`
	SessionID string    `json:"sessionId,omitempty" jsonschema:"Only this session's entries"`
	Type      string    `json:"type,omitempty" enum:"observation,insight,decision,artifact,error" jsonschema:"Only entries of this type"`
	Tags      []string  `json:"tags,omitempty" max:"100" jsonschema:"Only entries with all of these tags"`
	StartTime time.Time `json:"startTime,omitzero" jsonschema:"Only entries from this time on"`
	EndTime   time.Time `json:"endTime,omitzero" jsonschema:"Only entries up to this time"`
	History   bool      `json:"history,omitempty" jsonschema:"Include earlier versions of keys"`
	store.Page
}

// Find returns the matching entries, the best or else the newest first, and how many there are in all.
func Find(tx *store.Tx, q Query) ([]*Entry, int, error) {
	var where store.Where
	if q.EntryID != "" {
		e, err := Get(tx, q.EntryID)
		if err != nil {
			return nil, 0, err
		}
		where.Equal("id", e.ID)
	} else if !q.History {
		where.And("latest = 1")
	}
	where.Equal("key", q.Key)
	where.Equal("namespace", q.Namespace)
	where.Equal("agent_id", q.AgentID)
	where.Equal("session_id", q.SessionID)
	where.Equal("type", q.Type)
	for _, tag := range q.Tags {
		where.And("seq IN (SELECT t.entry FROM tags t WHERE t.tag = ?)", strings.ToLower(tag))
	}
	if !q.StartTime.IsZero() {
		where.And("at >= ?", q.StartTime.UnixMilli())
	}
	if !q.EndTime.IsZero() {
		where.And("at <= ?", q.EndTime.UnixMilli())
	}
	if strings.TrimSpace(q.Search) != "" {
		return search(tx, searchTerms(q.Search), where, q.History || q.EntryID != "", q.Page)
	}
	return store.List[Entry](tx, "entries", where, "seq DESC", q.Page)
}
