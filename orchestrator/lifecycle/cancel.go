package lifecycle

import (
	"slices"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Cancel ends a task and tells its attempt to stop. A task that has ended is only dismissed from attention.
func Cancel(tx *store.Tx, task *taskdb.Row, reason string) error {
	if task.Status.Ended() {
		if task.Attention() == taskdb.NeedsNothing && (task.Dismissed || !task.IsReverted()) {
			return nil
		}
		task.Dismissed = true
		return taskdb.Save(tx, task, "task:dismissed")
	}
	if err := taskdb.Revoke(tx, task.ID, "it was cancelled"); err != nil {
		return err
	}
	task.Git.CancelledInQueue = !task.Git.MergeAt.IsZero() && task.PullRequest == nil
	task.Message, task.Error, task.Verified = reason, nil, false
	return end(tx, task, tasks.Cancelled)
}

// Undismiss has a task that was dismissed need attention again.
func Undismiss(tx *store.Tx, task *taskdb.Row) error {
	if !task.Dismissed {
		return nil
	}
	task.Dismissed = false
	return taskdb.Save(tx, task, "task:changed")
}

// cancelAll cancels the tasks, except those that have ended meanwhile.
func cancelAll(tx *store.Tx, ids []string, reason string) error {
	slices.Sort(ids)
	for _, id := range ids {
		task, err := taskdb.Get(tx, id)
		if err == nil && !task.Status.Ended() {
			err = Cancel(tx, task, reason)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
