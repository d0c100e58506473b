// Package memorydb keeps memory entries and their versions in the store, and finds them again.
//
// Each version is a row with a number of its own, seq. version_of has the entry's id, and id is set only on the current one.
// The search index is written in the entry's own transaction, so the two never disagree.
// Start at Store and Find. Package fulltext splits text into terms, index.go stores them, and rank.go scores by them.
//
// The index is an ordinary table of postings, because SQLite's FTS5 needs a build tag and PostgreSQL has no equivalent.
package memorydb

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/memory"
)

const maxEntrySize = 1 << 20

// Revision asks for the next version of an entry. It is the input of memory/update.
type Revision struct {
	EntryID         string          `json:"entryId" min:"1" jsonschema:"The entry's id"`
	Content         string          `json:"content,omitempty" min:"1" jsonschema:"Its new content"`
	Tags            []string        `json:"tags,omitzero" max:"100" jsonschema:"All its new tags"`
	Context         json.RawMessage `json:"context,omitempty" jsonschema:"Its new data"`
	ExpectedVersion int             `json:"expectedVersion,omitempty" min:"1" jsonschema:"Refuse unless it is still at this version"`
}

type eventData struct {
	EntryID   string `json:"entryId"`
	Namespace string `json:"namespace"`
	Key       string `json:"key,omitempty"`
	AgentID   string `json:"agentId,omitempty"`
	Type      string `json:"type"`
	Version   int    `json:"version"`
}

func appendEvent(tx *store.Tx, eventType string, e *memory.Entry) error {
	return events.Append(tx, eventType, e.ID, eventData{e.ID, e.Namespace, e.Key, e.AgentID, e.Type, e.Version})
}

// Get returns the entry with the given id, or unique ending of one.
func Get(tx *store.Tx, ref string) (*memory.Entry, error) {
	e, err := store.Find[memory.Entry](tx, "entries", "memory entry", ref)
	if err == nil && hasExpired(e, tx.Now) {
		return nil, fault.New(fault.NotFound, "the memory entry %s has expired", e.ID)
	}
	return e, err
}

// entryWhere returns the first matching version, or nil.
func entryWhere(tx *store.Tx, condition string, args ...any) (*memory.Entry, error) {
	return store.First(store.Docs[memory.Entry](tx, "SELECT doc FROM entries WHERE "+condition, args...))
}

func entryAt(tx *store.Tx, seq int) (*memory.Entry, error) { return entryWhere(tx, "seq = ?", seq) }

var (
	entryTypes = []string{"observation", "insight", "decision", "artifact", "error"}
	idPattern  = text.LazyRegexp(`^[\w.:-]{0,100}$`)
)

func hasExpired(e *memory.Entry, now time.Time) bool {
	return !e.ExpiresAt.IsZero() && !e.ExpiresAt.After(now)
}

// Normalize fills in the defaults of an entry that is about to be stored, and checks it against the limits.
func Normalize(e *memory.Entry) error {
	e.Namespace, e.Key = strings.TrimSpace(e.Namespace), strings.TrimSpace(e.Key)
	e.Namespace, e.Type, e.Version = cmp.Or(e.Namespace, "default"), cmp.Or(e.Type, entryTypes[0]), max(e.Version, 1)
	switch size := len(e.Content) + len(e.Context); {
	case strings.TrimSpace(e.Content) == "":
		return fault.New(fault.Invalid, "the entry has no content")
	case size > maxEntrySize:
		return fault.New(fault.Invalid, "the entry has %d bytes; the limit for a memory entry is 1 MiB", size)
	case !slices.Contains(entryTypes, e.Type):
		return fault.New(fault.Invalid, "type must be one of %s, not %q", strings.Join(entryTypes, ", "), text.FirstLine(e.Type, 40))
	case !idPattern().MatchString(e.ID):
		return fault.New(fault.Invalid, "an id may have up to 100 letters, digits and _.:-, which %q does not; make it the key", text.FirstLine(e.ID, 40))
	case len(e.Tags) > 100:
		return fault.New(fault.Invalid, "the entry has %d tags; the limit is 100", len(e.Tags))
	case schema.Depth(e.Context) > schema.MaxDepth:
		return fault.New(fault.Invalid, "context is nested deeper than the limit of %d", schema.MaxDepth)
	}
	if err := checkLabel("key", e.Key, 500); err != nil {
		return err
	}
	for name, label := range map[string]string{"namespace": e.Namespace, "agentId": e.AgentID, "sessionId": e.SessionID, "taskId": e.TaskID, "parentId": e.ParentID} {
		if err := checkLabel(name, label, 200); err != nil {
			return err
		}
	}
	tags := []string{}
	for _, tag := range e.Tags {
		if err := checkLabel("a tag", tag, 200); err != nil {
			return err
		}
		if !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	e.Tags = tags
	return nil
}

func checkLabel(name, label string, limit int) error {
	if utf8.RuneCountInString(label) > limit {
		return fault.New(fault.Invalid, "%s is longer than the limit of %d characters", name, limit)
	} else if strings.ContainsRune(label, 0) {
		return fault.New(fault.Invalid, "%s cannot hold a NUL character", name)
	}
	return nil
}
