package taskdb

import (
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/backlog"
)

// Watch is a label whose issues the daemon goes on importing.
type Watch struct {
	Label     string            `json:"label" jsonschema:"The label"`
	CreatedBy string            `json:"createdBy" jsonschema:"Who asked for it, and so for its tasks"`
	CreatedAt time.Time         `json:"createdAt" jsonschema:"When"`
	Skipped   []backlog.Skipped `json:"skipped,omitempty" jsonschema:"The issues that it does not take"`
	Error     string            `json:"error,omitempty" jsonschema:"Why the last look took nothing"`
}

// WatchRow is a watch as it is stored, with what its tasks are created from.
type WatchRow struct {
	Watch
	Spec      tasks.Spec `json:"spec"`
	NeedsExec bool       `json:"needsExec,omitempty"`
	Grant     auth.Grant `json:"grant,omitzero"`
}

// WatchEvent is the type of the event of a watch that starts, stops, or has something else to say. Its subject is the label.
const WatchEvent = "system:watch"

// Watches returns them all, by label.
func Watches(tx *store.Tx) ([]*WatchRow, error) {
	// Without a daemon, a store is read as it is, and one of the first format has no such table.
	if format, err := store.Value[int](tx, "SELECT MAX(format) FROM formats"); format < 2 || err != nil {
		return nil, err
	}
	return store.Docs[WatchRow](tx, "SELECT doc FROM watches ORDER BY label")
}

// WatchOf returns that of a label, or nil.
func WatchOf(tx *store.Tx, label string) (*WatchRow, error) {
	return store.First(store.Docs[WatchRow](tx, "SELECT doc FROM watches WHERE label = ?", strings.ToLower(label)))
}

// SaveWatch stores a watch, in place of any that its label has.
func SaveWatch(tx *store.Tx, w *WatchRow) error {
	if err := tx.Exec("INSERT INTO watches (label, doc) VALUES (?, ?) ON CONFLICT (label) DO UPDATE SET doc = excluded.doc", strings.ToLower(w.Label), store.JSON{V: w}); err != nil {
		return err
	}
	return events.Append(tx, WatchEvent, w.Label, w.Watch)
}

// DeleteWatch stops a watch.
func DeleteWatch(tx *store.Tx, w *WatchRow) error {
	if err := tx.Exec("DELETE FROM watches WHERE label = ?", strings.ToLower(w.Label)); err != nil {
		return err
	}
	return events.Append(tx, WatchEvent, w.Label, struct {
		Stopped bool `json:"stopped"`
	}{true})
}
