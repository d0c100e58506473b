package lifecycle

import (
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// AdjustForClockJump moves the time limits of running work by a time that did not pass for that work: the machine slept, the daemon
// was frozen, or the clock was set. So no lease or run ends for that alone. If the clock went back, jump is negative, and no delay grows by it.
func AdjustForClockJump(tx *store.Tx, jump time.Duration) error {
	// Work may have begun between the jump and its being noticed. In doubt, work gets the longer time.
	predatesJump := func(began time.Time) bool {
		return jump > 0 && !began.After(tx.Now.Add(-jump)) || jump < 0 && began.After(tx.Now)
	}
	err := eachClientLease(tx, func(tx *store.Tx, task *taskdb.Row, lease *taskdb.Lease) error {
		if predatesJump(deadline(task, lease).Add(-task.Timeout)) {
			lease.PausedFor += jump
		}
		return Renew(tx, task, lease) // its holder had no chance to
	})
	if err != nil {
		return err
	}
	timed, err := runs.WithDeadlines(tx)
	if err != nil {
		return err
	}
	for _, run := range timed {
		if !predatesJump(run.Since) {
			continue
		}
		run.Since, run.Deadline = run.Since.Add(jump), run.Deadline.Add(jump)
		if err := runs.Save(tx, run, run.Status); err != nil {
			return err
		}
	}
	if jump > 0 {
		return nil
	}
	waiting, err := taskdb.WithTimers(tx)
	for _, task := range waiting {
		for _, due := range []*time.Time{&task.ReadyAt, &task.Git.MergeAt, &task.Git.Turn.Place} {
			if !due.IsZero() {
				*due = due.Add(jump)
			}
		}
		if err := taskdb.Save(tx, task, ""); err != nil {
			return err
		}
	}
	return err
}

// RenewClientLeases renews the leases of external agents, which could not renew them while there was no daemon or no database.
func RenewClientLeases(tx *store.Tx) error { return eachClientLease(tx, Renew) }

func eachClientLease(tx *store.Tx, do func(*store.Tx, *taskdb.Row, *taskdb.Lease) error) error {
	leases, err := taskdb.Leases(tx)
	for _, lease := range leases {
		if lease.Holder != taskdb.Client {
			continue
		}
		task, err := taskdb.Get(tx, lease.TaskID)
		if err != nil {
			return err
		}
		if err := do(tx, task, lease); err != nil {
			return err
		}
	}
	return err
}
