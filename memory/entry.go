// Package memory has the records that the memory/* methods take and return.
//
// An [Entry] is a note that agents and people leave for each other. Send a [Spec] to memory/store,
// and find entries with memory/query, by their words or by their labels. Storing a key
// again, or memory/update, makes a new version and keeps the old one.
package memory

import (
	"encoding/json"
	"time"

	"github.com/claudeflow/claude-flow/tasks"
)

// Spec asks for an entry. It is the input of memory/store.
type Spec struct {
	Content   string          `json:"content" min:"1" jsonschema:"What to remember"`
	Type      string          `json:"type,omitempty" enum:"observation,insight,decision,artifact,error" jsonschema:"Default observation"`
	AgentID   string          `json:"agentId,omitempty" max:"200" jsonschema:"Whose it is (default: yours)"`
	SessionID string          `json:"sessionId,omitempty" max:"200" jsonschema:"Its session (default: yours)"`
	Context   json.RawMessage `json:"context,omitempty" jsonschema:"Data to keep with it"`
	Tags      []string        `json:"tags,omitempty" max:"100" jsonschema:"Labels to filter by"`
	ParentID  string          `json:"parentId,omitempty" jsonschema:"The entry that it follows from"`
	Namespace string          `json:"namespace,omitempty" max:"200" jsonschema:"A space for its key"`
	Key       string          `json:"key,omitempty" max:"500" jsonschema:"A name; to reuse it adds a version"`
	TTL       tasks.Duration  `json:"ttl,omitempty" jsonschema:"How long to keep it, such as 7d"`
}

// Entry is one thing remembered. Its versions share its ID.
type Entry struct {
	ID        string          `json:"id" jsonschema:"Its id"`
	Namespace string          `json:"namespace" jsonschema:"The space of its key"`
	Key       string          `json:"key,omitempty" jsonschema:"Its name"`
	AgentID   string          `json:"agentId,omitempty" jsonschema:"Whose it is"`
	SessionID string          `json:"sessionId,omitempty" jsonschema:"Its session"`
	TaskID    string          `json:"taskId,omitempty" jsonschema:"The task that wrote it"`
	Type      string          `json:"type" jsonschema:"The kind of note"`
	Content   string          `json:"content" jsonschema:"What is remembered"`
	Context   json.RawMessage `json:"context,omitempty" jsonschema:"Data kept with it"`
	Tags      []string        `json:"tags" jsonschema:"Its labels"`
	ParentID  string          `json:"parentId,omitempty" jsonschema:"The entry it follows from"`
	Version   int             `json:"version" jsonschema:"Its number among its versions"`
	Timestamp time.Time       `json:"timestamp,omitzero" jsonschema:"When it was stored"`
	ExpiresAt time.Time       `json:"expiresAt,omitzero" jsonschema:"When it is deleted"`
	Score     float64         `json:"score,omitempty" jsonschema:"How well it matches the search; higher is better"`
}
