package taskdb

import (
	"cmp"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/verify"
)

// maxQueueRows is how far into the merge queue the dispatcher looks.
const maxQueueRows = 256

// Turn is where a task stands in the merge queue. It lasts from when the work first joins that, until the task ends, is held, or has been pushed.
type Turn struct {
	// Place orders the queue.
	Place time.Time `json:"place,omitzero"`
	// Resolving says that the work lost a race, and has gone back to its agent. Work on the same files waits for it, so that it is resolved once.
	Resolving bool `json:"resolving,omitempty"`
	// Lost says that the work lost a race too, and goes back once no task on the same files is Resolving.
	Lost bool `json:"lost,omitempty"`
	// Races counts how often it has gone back at no cost in attempts.
	Races int `json:"races,omitempty"`
	// Suspect says that it was in the last batch that failed, so the next has half of those. Alone keeps it out of any batch.
	Suspect bool `json:"suspect,omitempty"`
	Alone   bool `json:"alone,omitempty"`
}

// JoinQueue makes the work wait to be merged or pushed, in the place that it had if it had one.
func (g *Git) JoinQueue(now time.Time) {
	g.Turn = Turn{Place: cmp.Or(g.Turn.Place, now), Resolving: g.Turn.Resolving, Races: g.Turn.Races}
	g.MergeAt = g.Turn.Place
}

// LeaveQueue is for a task that goes on running.
func (g *Git) LeaveQueue() { g.MergeAt, g.Blocked, g.Turn = time.Time{}, "", Turn{} }

// queueTime is the column merge_at.
func (g *Git) queueTime() time.Time {
	if g.MergeAt.IsZero() && g.Turn.Resolving {
		return g.Turn.Place
	}
	return g.MergeAt
}

// MergeQueueRows returns, in order, the tasks whose work waits to be merged or pushed, and those that are Resolving. Some may not be due yet.
func MergeQueueRows(tx *store.Tx) ([]*Row, error) {
	return store.Docs[Row](tx, "SELECT doc FROM tasks WHERE merge_at IS NOT NULL ORDER BY merge_at LIMIT ?", maxQueueRows)
}

// ResolvingRows returns those of MergeQueueRows that are Resolving. It decodes no other.
func ResolvingRows(tx *store.Tx) ([]*Row, error) {
	return store.Docs[Row](tx, `SELECT doc FROM tasks WHERE merge_at IS NOT NULL AND doc LIKE '%"resolving":true%' ORDER BY merge_at LIMIT ?`, maxQueueRows)
}

// WaitsBehind returns the task of a queue that r's work must let land first, or nil.
// Until that one's agent starts, other work may pass it, since it will start from the base as that is then.
func (r *Row) WaitsBehind(queue []*Row) *Row {
	for _, other := range queue {
		switch {
		case other.ID == r.ID && r.Git.Turn.Resolving:
			return nil
		case other.ID == r.ID, !other.Git.Turn.Resolving, !r.Git.Merge, r.Git.PR, !r.SameBase(other):
		case other.Status == tasks.Pending && other.ReadyAt.IsZero(): // it waits for a dependency, which may be r, or for a person
		case (other.Status == tasks.Running || r.Git.Turn.Lost) && slices.ContainsFunc(r.Changes.Files, func(name string) bool { return slices.Contains(other.Changes.Files, name) }):
			return other
		}
	}
	return nil
}

// SameBase reports whether two tasks land on one branch.
func (r *Row) SameBase(other *Row) bool {
	return r.Git.Base == other.Git.Base && r.Git.Remote == other.Git.Remote
}

// FitsBatch reports whether the work may be merged together with other work.
func (r *Row) FitsBatch() bool {
	g := r.Git
	return g.Merge && !g.PR && !g.Turn.Alone && g.Blocked == "" && r.ParentID == "" && verify.FitsBatch(r.Evidence) && r.Evidence.Commit == r.Changes.Commit
}
