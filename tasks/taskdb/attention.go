package taskdb

import (
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

// Need is the kind of attention that a task needs from a person.
type Need int

// The kinds of attention. Their numbers are stored.
const (
	NeedsNothing Need = iota
	// NeedsMending is for a task that failed, or whose merge is blocked.
	NeedsMending
	// NeedsReview is for a completed task whose work has not been merged.
	NeedsReview
)

// Need returns the attention that the task needs. A child's outcome is left to its parent.
func (r *Row) Need() Need {
	switch {
	case r.Git.Blocked != "":
		return NeedsMending
	case r.Dismissed || r.ParentID != "":
	case r.Status == tasks.Failed && !r.AllowFailure:
		return NeedsMending
	case r.Status == tasks.Completed && r.Changes != nil && r.Changes.Branch != "" && len(r.Changes.Files) > 0 && !r.Changes.Merged:
		return NeedsReview
	}
	return NeedsNothing
}

// Needing returns the newest tasks that need a kind of attention, and how many there are in all.
func Needing(tx *store.Tx, need Need, limit int) ([]*Row, int, error) {
	var where store.Where
	where.And("attention > 0 AND attention = ?", need)
	return store.List[Row](tx, "tasks", where, "id DESC", store.Page{Limit: limit})
}
