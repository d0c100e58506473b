package taskdb

import (
	"slices"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

// FinishedWork is the part of a completed task's record that says what it changed, and where that belongs.
type FinishedWork struct {
	TaskID  string         `json:"id"`
	Reverts string         `json:"reverts"`
	TryOf   string         `json:"tryOf"`
	Changes *tasks.Changes `json:"changes"`
	Git     Git            `json:"git"`
}

func (w FinishedWork) hasNothingToLand() bool {
	return w.Changes == nil || len(w.Changes.Files) == 0 || !w.Git.IsBranch
}

// FinishedWork returns the task's work, if it is completed and has changed files for a branch of the user's.
func (r *Row) FinishedWork() (work FinishedWork, ok bool) {
	work = FinishedWork{TaskID: r.ID, Reverts: r.Reverts, TryOf: r.TryOf, Changes: r.Changes, Git: r.Git}
	return work, r.Status == tasks.Completed && r.ParentID == "" && !work.hasNothingToLand()
}

// RecentFinishedWork returns the work of the newest tasks that need review, and of the newest that are completed. Each kind is cut at limit.
func RecentFinishedWork(tx *store.Tx, limit int) ([]FinishedWork, error) {
	// LIKE saves decoding the tasks that changed no file.
	list, err := store.Rows(tx, func(w *FinishedWork) []any { return []any{store.JSON{V: w}} }, `SELECT doc FROM tasks WHERE id IN (
			SELECT id FROM (SELECT id FROM tasks WHERE attention > 0 AND attention = ? ORDER BY id DESC LIMIT ?) AS unmerged
			UNION SELECT id FROM (SELECT id FROM tasks WHERE status = ? ORDER BY id DESC LIMIT ?) AS completed
		) AND COALESCE(parent_id, '') = '' AND doc LIKE '%"files":["%' ORDER BY id DESC`, int(NeedsReview), limit, string(tasks.Completed), limit)
	return slices.DeleteFunc(list, FinishedWork.hasNothingToLand), fault.Wrap(err, "cannot list the work of completed tasks")
}
