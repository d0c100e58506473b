package memorydb

import (
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/fulltext"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/memory"
)

// Filter narrows a query or an export.
type Filter struct {
	Namespace string    `json:"namespace,omitempty" jsonschema:"Only this namespace"`
	AgentID   string    `json:"agentId,omitempty" jsonschema:"Only this agent's"`
	SessionID string    `json:"sessionId,omitempty" jsonschema:"Only this session's"`
	StartTime time.Time `json:"startTime,omitzero" jsonschema:"Only from this time on"`
	EndTime   time.Time `json:"endTime,omitzero" jsonschema:"Only up to this time"`
}

func (f Filter) where() (where store.Where) {
	where.Equal("namespace", strings.TrimSpace(f.Namespace))
	where.Equal("agent_id", f.AgentID)
	where.Equal("session_id", f.SessionID)
	if !f.StartTime.IsZero() {
		where.And("at >= ?", f.StartTime.UnixMilli())
	}
	if !f.EndTime.IsZero() {
		where.And("at <= ?", f.EndTime.UnixMilli())
	}
	return where
}

// expiredSQL selects the expired versions, and all versions of expired entries, that Sweep has not deleted yet.
const expiredSQL = `seq IN (SELECT x.seq FROM entries x WHERE x.expires_at <= ?
	UNION ALL SELECT v.seq FROM entries x CROSS JOIN entries v WHERE x.expires_at <= ? AND x.id || '' = x.version_of AND v.version_of = x.version_of)`

// Query selects entries. It is the input of memory/query.
type Query struct {
	Search  string   `json:"search,omitempty" jsonschema:"Words; quotes make a phrase"`
	Prefix  bool     `json:"prefix,omitempty" jsonschema:"Last word is a prefix"`
	EntryID string   `json:"entryId,omitempty" jsonschema:"Only this entry, whole"`
	Key     string   `json:"key,omitempty" jsonschema:"Only this key, whole"`
	Type    string   `json:"type,omitempty" enum:"observation,insight,decision,artifact,error" jsonschema:"Only this type"`
	Tags    []string `json:"tags,omitempty" max:"100" jsonschema:"Only with all these"`
	Filter
	History bool `json:"history,omitempty" jsonschema:"Include earlier versions"`
	store.Page
}

// Find returns the matching entries, the best or else the newest first, and how many there are in all.
func Find(tx *store.Tx, q Query) ([]*memory.Entry, int, error) {
	namespace, searching := strings.TrimSpace(q.Namespace), strings.TrimSpace(q.Search) != ""
	if searching {
		q.Namespace = "" // a search has a faster way than the condition
	}
	where := q.where()
	if q.EntryID != "" {
		e, err := Get(tx, q.EntryID)
		if err != nil {
			return nil, 0, err
		}
		where.Equal("version_of", e.ID)
	}
	where.Equal("key", strings.TrimSpace(q.Key))
	where.Equal("type", q.Type)
	for _, tag := range q.Tags {
		where.And("seq IN (SELECT t.entry FROM tags t WHERE t.tag = ?)", strings.ToLower(tag))
	}
	if searching {
		return search(tx, fulltext.Parse(q.Search, q.Prefix), namespace, where, q.History, q.Page)
	}
	where.And("NOT "+expiredSQL, tx.Now.UnixMilli(), tx.Now.UnixMilli())
	if !q.History {
		where.And("id IS NOT NULL")
	}
	return store.List[memory.Entry](tx, "entries", where, "seq DESC", q.Page)
}
