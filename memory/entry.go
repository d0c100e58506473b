// Package memory holds what agents and people write down for each other, and finds it again.
//
// Everything that takes a *store.Tx belongs to the daemon, and is not part of the stable API.
package memory

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
)

const maxEntry = 1 << 20

// Spec asks for an entry. It is the input of memory/store.
type Spec struct {
	Content   string          `json:"content" min:"1" jsonschema:"What to remember, in words that someone would search for"`
	Type      string          `json:"type,omitempty" enum:"observation,insight,decision,artifact,error" jsonschema:"What kind of note it is (default observation)"`
	AgentID   string          `json:"agentId,omitempty" max:"200" jsonschema:"Whose it is (default: the caller's agent)"`
	SessionID string          `json:"sessionId,omitempty" max:"200" jsonschema:"Its session (default: the caller's)"`
	Context   json.RawMessage `json:"context,omitempty" jsonschema:"Data to keep with it"`
	Tags      []string        `json:"tags,omitempty" max:"100" jsonschema:"Labels to filter by"`
	ParentID  string          `json:"parentId,omitempty" jsonschema:"The entry that it follows from"`
	Namespace string          `json:"namespace,omitempty" max:"200" jsonschema:"A space for its key (default: default)"`
	Key       string          `json:"key,omitempty" max:"500" jsonschema:"A name for it. Storing the same key again makes a new version"`
}

// Entry is one thing remembered.
type Entry struct {
	ID        string          `json:"id" jsonschema:"Its id"`
	Namespace string          `json:"namespace" jsonschema:"The space of its key"`
	Key       string          `json:"key,omitempty" jsonschema:"Its name"`
	AgentID   string          `json:"agentId,omitempty" jsonschema:"Whose it is"`
	SessionID string          `json:"sessionId,omitempty" jsonschema:"Its session"`
	Type      string          `json:"type" jsonschema:"The kind of note"`
	Content   string          `json:"content" jsonschema:"What is remembered"`
	Context   json.RawMessage `json:"context,omitempty" jsonschema:"Data kept with it"`
	Tags      []string        `json:"tags" jsonschema:"Its labels"`
	ParentID  string          `json:"parentId,omitempty" jsonschema:"The entry it follows from"`
	Version   int             `json:"version" jsonschema:"Its number among the versions of its key"`
	Timestamp time.Time       `json:"timestamp" jsonschema:"When it was stored"`
	Score     float64         `json:"score,omitempty" jsonschema:"How well it matches the search; higher is better"`
}

// change is the data of a memory:* event.
type change struct {
	EntryID   string `json:"entryId"`
	Namespace string `json:"namespace"`
	Key       string `json:"key,omitempty"`
	AgentID   string `json:"agentId,omitempty"`
	Type      string `json:"type"`
	Version   int    `json:"version"`
}

func announce(tx *store.Tx, eventType string, e *Entry) error {
	return events.Append(tx, eventType, e.ID, change{e.ID, e.Namespace, e.Key, e.AgentID, e.Type, e.Version})
}

// Get returns the entry with the given id, or unique ending of one.
func Get(tx *store.Tx, ref string) (*Entry, error) {
	return store.Find[Entry](tx, "entries", "memory entry", ref)
}

// Store adds an entry and indexes it.
func Store(tx *store.Tx, s Spec) (*Entry, error) {
	if err := s.checkSize(); err != nil {
		return nil, err
	}
	e := &Entry{
		ID: store.NewID("mem"), Namespace: cmp.Or(s.Namespace, "default"), Key: s.Key,
		AgentID: s.AgentID, SessionID: s.SessionID, Type: cmp.Or(s.Type, "observation"),
		Content: s.Content, Context: s.Context, Tags: []string{}, Version: 1, Timestamp: tx.Now,
	}
	for _, tag := range s.Tags {
		if !slices.Contains(e.Tags, tag) {
			e.Tags = append(e.Tags, tag)
		}
	}
	if s.ParentID != "" {
		parent, err := Get(tx, s.ParentID)
		if err != nil {
			return nil, err
		}
		e.ParentID = parent.ID
	}
	if err := supersede(tx, e); err != nil {
		return nil, err
	}
	seq, err := store.Value[int64](tx, `INSERT INTO entries (id, ending, namespace, key, latest, agent_id, session_id, type, at, doc)
		VALUES (?, ?, ?, ?, 1, ?, ?, ?, ?, ?) RETURNING seq`,
		e.ID, store.Ending(e.ID), e.Namespace, e.Key, e.AgentID, e.SessionID, e.Type, e.Timestamp.UnixMilli(), store.JSON{V: e})
	if err != nil {
		return nil, err
	}
	if err := index(tx, seq, e); err != nil {
		return nil, err
	}
	if e.Version > 1 {
		return e, announce(tx, "memory:updated", e)
	}
	return e, announce(tx, "memory:created", e)
}

func (s Spec) checkSize() error {
	const maxTag = 200
	if size := len(s.Content) + len(s.Context); size > maxEntry {
		return fault.New(fault.Invalid, "the entry has %d bytes; the limit for a memory entry is 1 MiB", size)
	}
	if slices.ContainsFunc(s.Tags, func(tag string) bool { return len(tag) > maxTag }) {
		return fault.New(fault.Invalid, "a tag is longer than the limit of %d bytes", maxTag)
	}
	return nil
}

// supersede makes e the next version of its key.
func supersede(tx *store.Tx, e *Entry) (err error) {
	if e.Key == "" {
		return nil
	}
	e.Version, err = store.Value[int](tx, `INSERT INTO versions (namespace, key, version) VALUES (?, ?, 1)
		ON CONFLICT (namespace, key) DO UPDATE SET version = versions.version + 1 RETURNING version`, e.Namespace, e.Key)
	if err != nil {
		return err
	}
	return retire(tx, "key = ? AND namespace = ?", e.Key, e.Namespace)
}

// Delete removes an entry. Earlier versions of its key stay in the history, and do not take its place.
func Delete(tx *store.Tx, ref string) (*Entry, error) {
	e, err := Get(tx, ref)
	if err != nil {
		return nil, err
	}
	if err := retire(tx, "id = ?", e.ID); err != nil {
		return nil, err
	}
	const itself = " WHERE entry = (SELECT seq FROM entries WHERE id = ?)"
	for _, statement := range []string{"DELETE FROM tags" + itself, "DELETE FROM postings" + itself, "DELETE FROM entries WHERE id = ?"} {
		if err := tx.Exec(statement, e.ID); err != nil {
			return nil, err
		}
	}
	return e, announce(tx, "memory:deleted", e)
}
