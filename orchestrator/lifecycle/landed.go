package lifecycle

import (
	"maps"
	"slices"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/tasks/verify"
)

// completeLanded ends a task whose work its base now has. included has the earlier tasks' commits that came with it.
// asJudged is false if what has landed is not what the task's evidence is of.
func (l *Rules) completeLanded(tx *store.Tx, task *taskdb.Row, changes *tasks.Changes, included map[string]string, asJudged bool) error {
	task.Changes, task.Git.Offered, task.Git.Passed = changes, nil, checkout.MergeCandidate{}
	landing := changes.Landed
	if landing == nil {
		return fault.New(fault.Invalid, "the report does not say where the work has landed")
	}
	if with := task.Git.LandedWith; with != nil && (landing.ByHand || landing.AlreadyThere) && landing.Work == with.Work {
		*landing = *with
	}
	landing.At = tx.Now
	if err := taskdb.Save(tx, task, "task:merged"); err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(included)) {
		if err := recordIncluded(tx, id, tasks.Landing{Commit: landing.Commit, Branch: landing.Branch, Work: included[id], With: task.ID}); err != nil {
			return err
		}
	}
	if err := markReverted(tx, task); err != nil {
		return err
	}
	if err := completeAs(tx, task, asJudged && verify.Verified(task.Checks, task.Evidence)); err != nil {
		return err
	}
	if err := completeWithTry(tx, task); err != nil {
		return err
	}
	return l.recheckAfterMend(tx, task)
}

// recordIncluded notes that a later task has landed a task's work. If that task has more to land, or is on its way, its own merge must not land the same again.
func recordIncluded(tx *store.Tx, id string, landing tasks.Landing) error {
	task, err := taskdb.Get(tx, id)
	switch {
	case err != nil || task.Changes == nil || task.Changes.Merged || task.Git.Base != landing.Branch:
		return err
	case task.Status == tasks.Completed && task.Changes.Commit == landing.Work:
		return RecordLanding(tx, task, landing)
	}
	task.Git.LandedWith = &landing
	return taskdb.Save(tx, task, "")
}

// RecordLanding notes that the work of a completed task has reached its base, other than through its own merge.
func RecordLanding(tx *store.Tx, task *taskdb.Row, landing tasks.Landing) error {
	landing.At = tx.Now
	task.Changes.Merged, task.Changes.Landed = true, &landing
	if err := taskdb.Save(tx, task, "task:merged"); err != nil {
		return err
	}
	if err := completeWithTry(tx, task); err != nil {
		return err
	}
	return storeSummary(tx, task)
}

// RecordRevert notes the commit that has undone a task's landed work. An empty commit says that the work is back.
func RecordRevert(tx *store.Tx, task *taskdb.Row, commit string) error {
	event := "task:reverted"
	if task.Changes.Landed.RevertedBy = commit; commit == "" {
		event = "task:merged"
	}
	if err := taskdb.Save(tx, task, event); err != nil {
		return err
	}
	return storeSummary(tx, task)
}
