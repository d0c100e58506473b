package lifecycle

import (
	"context"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

const keptAfterMerge = 30 * 24 * time.Hour

// Pruned is what Prune has freed.
type Pruned struct {
	Bytes    int64          `json:"bytes" jsonschema:"The size of the files that were deleted"`
	Branches []PrunedBranch `json:"branches" jsonschema:"The branches that were deleted"`
	Kept     []string       `json:"kept" jsonschema:"The folders and refs that held what was left out of those tasks' work"`
}

// PrunedBranch is a deleted branch. Git can bring it back from its commit until that is collected.
type PrunedBranch struct {
	TaskID string `json:"taskId"`
	Label  string `json:"label"`
	Branch string `json:"branch"`
	Commit string `json:"commit"`
	// Merged is false for work that was dismissed.
	Merged bool `json:"merged"`
}

// Prune frees the pool of checkouts, and the work of tasks that is merged or dismissed. It runs git, so it is called outside a transaction.
func (l *Rules) Prune(ctx context.Context, db *store.DB) (pruned Pruned, err error) {
	pruned.Branches, pruned.Kept = []PrunedBranch{}, []string{}
	if pruned.Bytes, err = l.repo.FreePool(); err != nil {
		return pruned, err
	}
	for _, id := range slices.Backward(l.repo.TasksWithWork(ctx)) { // so a dependent comes before the tasks that it built on
		task, err := store.View(ctx, db, func(tx *store.Tx) (*taskdb.Row, error) { return taskdb.Get(tx, id) })
		if fault.Is(err, fault.NotFound) || fault.Is(err, fault.Invalid) { // it is another store's, or the user's own
			continue
		} else if err == nil && task.ID == id {
			err = l.pruneTask(ctx, db, task, &pruned)
		}
		if err != nil {
			return pruned, err
		}
	}
	return pruned, nil
}

func (l *Rules) pruneTask(ctx context.Context, db *store.DB, seen *taskdb.Row, pruned *Pruned) error {
	if !seen.Status.Ended() || seen.Changes == nil || l.repo.InUse(ctx, seen.ID, seen.Git.Branch) {
		return nil
	}
	tip := l.repo.Tip(ctx, seen.Git.Branch)
	merged := l.isBranchMerged(ctx, seen, tip)
	if !merged && tip != "" && !isRecordedTip(seen.Changes, tip) { // a person has added to it
		return nil
	}
	// The record changes first, so that no retry or merge starts from a branch that is about to go.
	var done bool
	// To merge work says nothing of what was left out of it, so the user gets time to look at that.
	withKept := !merged || time.Since(seen.CompletedAt) > keptAfterMerge
	err := db.Write(ctx, func(tx *store.Tx) error {
		task, err := taskdb.Get(tx, seen.ID)
		if err != nil {
			return err
		}
		lease, err := taskdb.LeaseOf(tx, task.ID)
		if done = err == nil && lease == nil && task.Status.Ended() && len(task.Attempts) == len(seen.Attempts) && task.IsReverted() == seen.IsReverted(); done {
			done, err = isUnneeded(tx, task, merged)
		}
		if !done || err != nil || tip == "" && !withKept {
			return err
		}
		for i := 0; i < len(task.Changes.LeftOut) && withKept; i++ {
			task.Changes.LeftOut[i].KeptAt = ""
		}
		task.Changes.Branch, task.Changes.Merged = "", task.Changes.Merged || merged
		return taskdb.Save(tx, task, "")
	})
	if !done || err != nil {
		return err
	}
	if tip != "" {
		if err := l.repo.DeleteBranch(ctx, seen.Git.Branch, tip); err != nil {
			return err
		}
		pruned.Branches = append(pruned.Branches, PrunedBranch{seen.ID, seen.MaskedLabel(), seen.Git.Branch, tip, merged})
	}
	if !withKept {
		return nil
	}
	names, bytes, err := l.repo.DeleteKept(ctx, seen.ID, seen.Git.Branch)
	pruned.Kept, pruned.Bytes = append(pruned.Kept, names...), pruned.Bytes+bytes
	return err
}

// isBranchMerged reports whether a task's base has all of the work on its branch. tip is empty if the branch is gone.
func (l *Rules) isBranchMerged(ctx context.Context, task *taskdb.Row, tip string) bool {
	changes, base := task.Changes, checkout.Base{Name: task.Git.Base, Remote: task.Git.Remote}
	switch {
	case tip == "":
		return isMerged(task)
	case task.IsReverted(), len(changes.Files) == 0: // a base has all of an empty branch, and none of what was kept beside it
		return false
	case changes.Merged && changes.Landed != nil && isRecordedTip(changes, tip):
		// After a squash the base lacks the branch's commits. A child's base is its parent's branch, which may be gone.
		if task.ParentID != "" || l.repo.BaseHas(ctx, base, changes.Landed.Commit) {
			return true
		}
	}
	return l.repo.BaseHas(ctx, base, tip)
}

// isRecordedTip reports whether a branch is where its task left it, or where it was when it landed.
func isRecordedTip(changes *tasks.Changes, tip string) bool {
	return tip == changes.Commit || changes.Landed != nil && tip == changes.Landed.Work
}

// isUnneeded reports whether a task's work has reached the user's base, or has been dismissed.
// A child's has reached it only through each of its ancestors, and is dismissed with the first of them.
func isUnneeded(tx *store.Tx, task *taskdb.Row, merged bool) (bool, error) {
	for task.ParentID != "" {
		parent, err := taskdb.Get(tx, task.ParentID)
		if fault.Is(err, fault.NotFound) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		task, merged = parent, merged && isMerged(parent)
	}
	if task.TryOf != "" && !merged { // it is kept to compare for as long as the chosen work is undecided
		chosen, err := taskdb.Get(tx, task.TryOf)
		return err == nil && chosen.Status.Ended() && (isMerged(chosen) || chosen.Dismissed), err
	}
	if merged || isMerged(task) || !task.Dismissed {
		return merged, nil
	}
	return dependentsAreDone(tx, task)
}

// isMerged reports whether a task's work has landed, and has not been reverted.
func isMerged(task *taskdb.Row) bool {
	return task.Changes != nil && task.Changes.Merged && !task.IsReverted()
}

// dependentsAreDone reports whether all that builds on a task's work is merged, or completed and dismissed.
// A task is marked as dismissed once a dependent builds on it, and to dismiss that one's failure says nothing of the earlier work.
func dependentsAreDone(tx *store.Tx, task *taskdb.Row) (bool, error) {
	for queue, seen := []*taskdb.Row{task}, map[string]bool{}; len(queue) > 0; queue = queue[1:] {
		dependents, err := taskdb.DependentsOnWork(tx, queue[0].ID)
		if err != nil {
			return false, err
		}
		for _, next := range dependents {
			switch {
			case seen[next.ID], isMerged(next):
			case next.Status != tasks.Completed, !next.Dismissed && next.Changes != nil:
				return false, nil
			default:
				seen[next.ID], queue = true, append(queue, next)
			}
		}
	}
	return true, nil
}
