// Package events is the log of everything that happened, and its fan-out.
//
// An event is appended in the transaction that makes the change, so there is
// never one without the other. The Bus follows the log after each commit; it
// is only a cache and a wake-up signal, and a reader that falls behind reads the log.
//
// Writers call Append. Bus.Next is for a reader that wants every event, and Bus.Watch for one that only needs waking.
package events

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
)

// Event is one change to one record.
type Event struct {
	Seq     int64           `json:"seq"`
	Type    string          `json:"type"`
	At      time.Time       `json:"at"`
	Subject string          `json:"subject"`
	Data    json.RawMessage `json:"data"`
}

// Encoded is an event with its JSON, which is computed once for all readers.
type Encoded struct {
	Event
	JSON func() []byte
}

// types lists every event type, so that a typo in a filter can be rejected.
var types = strings.Fields(`
	task:created task:queued task:pending task:assigned task:started task:progress task:retrying task:blocked task:changed task:asked task:answered task:told
	task:pushed task:merged task:reverted task:completed task:failed task:cancelled task:skipped task:stopped task:dismissed
	agent:spawned agent:active agent:idle agent:paused agent:error agent:terminated
	memory:created memory:updated memory:deleted memory:imported
	workflow:started workflow:completed workflow:failed workflow:cancelled workflow:changed workflow:scheduled workflow:skipped
	approval:requested approval:decided
	system:ready system:idle system:shutdown system:error system:signout system:joined system:left system:watch`)

var insert = "INSERT INTO events (seq, type, at, subject, data) VALUES (" + store.NextSeq("events") + ", ?, ?, ?, ?)"

// Append adds an event about the record with the id subject.
func Append(tx *store.Tx, eventType, subject string, data any) error {
	if !slices.Contains(types, eventType) {
		return fmt.Errorf("the event type %s is not in the list of types", eventType)
	}
	if tx.Subject == "" {
		tx.Subject = subject
	}
	encoded, err := schema.Encode(data)
	if err == nil {
		record := func(seq int64) any { return Event{seq, eventType, tx.Now, subject, encoded} }
		err = tx.Append(record, insert, eventType, tx.Now.UnixMilli(), subject, string(encoded))
	}
	if err != nil {
		return fault.Wrap(err, "cannot record the event %s", eventType)
	}
	return nil
}

// Since returns up to limit events that follow seq, in order.
func Since(tx *store.Tx, seq int64, limit int) ([]Event, error) {
	return store.Rows(tx, func(e *Event) []any {
		return []any{&e.Seq, &e.Type, store.Millis{T: &e.At}, &e.Subject, (*[]byte)(&e.Data)}
	}, "SELECT seq, type, at, subject, data FROM events WHERE seq > ? ORDER BY seq LIMIT ?", seq, limit)
}

// LastSeq returns the number of the newest event.
func LastSeq(tx *store.Tx) (int64, error) {
	return store.Value[int64](tx, "SELECT COALESCE(MAX(seq), 0) FROM events")
}

// Family returns the part of the type that names the kind of record, such as "task:".
func (e Event) Family() string { return e.Type[:strings.IndexByte(e.Type, ':')+1] }

var readPermissions = map[string]string{
	"agent:":    "agents.list",
	"task:":     "tasks.list",
	"memory:":   "memory.read",
	"workflow:": "workflow.list",
	"approval:": "approvals.list",
	"system:":   "system.info",
}

// Permission is what a caller needs to see the event.
func (e Event) Permission() string { return readPermissions[e.Family()] }

// Filter selects events by type, with patterns such as "task:*". An empty one selects all.
type Filter []string

// Match reports whether the filter selects e.
func (f Filter) Match(e Event) bool {
	return len(f) == 0 || slices.ContainsFunc(f, func(pattern string) bool {
		matched, _ := path.Match(pattern, e.Type)
		return matched
	})
}

// Problems names the patterns that could never match.
func (f Filter) Problems() (problems []string) {
	for _, pattern := range f {
		if pattern != "none" && !slices.ContainsFunc(types, func(t string) bool { return Filter{pattern}.Match(Event{Type: t}) }) {
			problems = append(problems, `types must be event types or patterns such as "task:*", or "none", not `+strconv.Quote(pattern))
		}
	}
	return problems
}
