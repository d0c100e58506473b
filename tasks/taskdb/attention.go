package taskdb

import (
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

// Attention is the kind of attention that a task needs from a person.
type Attention int

// The kinds of attention. Their numbers are stored.
const (
	NeedsNothing Attention = iota
	// NeedsFix is for a task that failed, or whose merge is blocked.
	NeedsFix
	// NeedsReview is for a task whose finished work has not been merged.
	NeedsReview
	// NeedsForge is for a task that has an open pull request, whatever else it needs.
	NeedsForge
)

// Attention returns the attention that the task needs. A child's outcome is left to its parent, and a try's to its task.
func (r *Row) Attention() Attention {
	switch {
	case r.HasOpenPullRequest():
		return NeedsForge
	case r.Git.Blocked != "":
		return NeedsFix
	case r.Dismissed || r.ParentID != "" || r.TryOf != "":
	case r.Status == tasks.Failed && !r.AllowFailure:
		return NeedsFix
	case r.HasUnmergedWork():
		return NeedsReview
	}
	return NeedsNothing
}

// HasUnmergedWork reports whether the task has ended with finished work on its branch, which its base lacks.
func (r *Row) HasUnmergedWork() bool {
	finished := r.Status == tasks.Completed || r.Git.CancelledInQueue
	return finished && r.Changes != nil && r.Changes.Branch != "" && len(r.Changes.Files) > 0 && !r.Changes.Merged
}

// NeedingAttention returns the newest tasks that need a kind of attention, and how many there are in all.
func NeedingAttention(tx *store.Tx, need Attention, limit int) ([]*Row, int, error) {
	var where store.Where
	where.And("attention > 0 AND attention = ?", need)
	return store.List[Row](tx, "tasks", where, "id DESC", store.Page{Limit: limit})
}
