package taskdb

import (
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

// Need is what a task wants of a person.
type Need int

// The needs. Their numbers are stored.
const (
	NeedsNothing Need = iota
	// NeedsMending has failed, or its merge is blocked.
	NeedsMending
	// NeedsReview has completed, and its work is on its branch alone.
	NeedsReview
)

// Need returns what the task wants of a person. What becomes of a child is its parent's to deal with.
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

// Needing returns the newest tasks that have a need, and how many there are in all.
func Needing(tx *store.Tx, need Need, limit int) ([]*Row, int, error) {
	var where store.Where
	where.And("attention > 0 AND attention = ?", need)
	return store.List[Row](tx, "tasks", where, "id DESC", store.Page{Limit: limit})
}
