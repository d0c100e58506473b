package lifecycle

import (
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// RecordLanding notes that the work of a completed task has reached its base, other than through its own merge.
func RecordLanding(tx *store.Tx, task *taskdb.Row, landing tasks.Landing) error {
	task.Changes.Merged, task.Changes.Landed = true, &landing
	if err := taskdb.Save(tx, task, "task:merged"); err != nil {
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
