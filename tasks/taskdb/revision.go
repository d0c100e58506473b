package taskdb

import (
	"fmt"

	"github.com/claudeflow/claude-flow/internal/store"
)

// CurrentRevision identifies the state that a person decides on. It changes when the task ends, is held, asks or is reopened.
// It stays the same while the task is under way, so that progress does not keep anyone from cancelling it.
func (r *Row) CurrentRevision() string {
	var state string
	switch {
	case r.Status.Ended():
		state = fmt.Sprint(r.Status, len(r.Attempts), r.CompletedAt.UnixMilli())
	case r.Held != nil:
		state = r.Held.ApprovalID
	case r.Question != nil:
		state = fmt.Sprint("asked", len(r.Attempts))
	}
	return store.Hash(r.ID + state)[:8]
}
