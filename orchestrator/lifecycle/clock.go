package lifecycle

import (
	"cmp"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// Skip moves the limits on running work by a time that did not pass for it: the machine slept, the daemon was frozen,
// or the clock was set. So no lease or run ends for that alone. If the clock went back, lost is negative, and no wait grows by it.
func Skip(tx *store.Tx, lost time.Duration) error {
	// Work may have begun between the jump and its being noticed. What is in doubt is given the longer time.
	before := func(began time.Time) bool {
		return lost > 0 && !began.After(tx.Now.Add(-lost)) || lost < 0 && began.After(tx.Now)
	}
	leases, err := taskdb.Leases(tx)
	for _, lease := range leases {
		if lease.Holder != taskdb.Client {
			continue
		}
		task, err := taskdb.Get(tx, lease.TaskID)
		if err != nil {
			return err
		}
		if before(deadline(task, lease).Add(-task.Timeout)) {
			lease.Skipped += lost
		}
		if err := Renew(tx, task, lease); err != nil { // which its holder had no chance to
			return err
		}
	}
	timedRuns, runsErr := runs.Timed(tx)
	for _, run := range timedRuns {
		if before(run.Since) {
			run.Since, run.Deadline = run.Since.Add(lost), run.Deadline.Add(lost)
			err = cmp.Or(err, runs.Save(tx, run, run.Status))
		}
	}
	if err := cmp.Or(err, runsErr); err != nil || lost > 0 {
		return err
	}
	waiting, err := taskdb.Timed(tx)
	for _, task := range waiting {
		for _, due := range []*time.Time{&task.ReadyAt, &task.Git.MergeAt} {
			if !due.IsZero() {
				*due = due.Add(lost)
			}
		}
		err = cmp.Or(err, taskdb.Save(tx, task, ""))
	}
	return err
}

// Excuse renews the leases of clients, who could not while there was no daemon or no database.
func Excuse(tx *store.Tx) error {
	leases, err := taskdb.Leases(tx)
	for _, lease := range leases {
		if lease.Holder != taskdb.Client {
			continue
		}
		task, err := taskdb.Get(tx, lease.TaskID)
		if err == nil {
			err = Renew(tx, task, lease)
		}
		if err != nil {
			return err
		}
	}
	return err
}
