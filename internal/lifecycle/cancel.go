package lifecycle

import (
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

// Cancel ends a task and tells its attempt to stop. A task that has failed is only dismissed from attention.
func (l *Rules) Cancel(tx *store.Tx, task *tasks.Row, reason string) error {
	if task.Status.Ended() {
		if task.Status != tasks.Failed || task.Dismissed {
			return nil
		}
		task.Dismissed = true
		return tasks.Save(tx, task, "task:dismissed")
	}
	if err := tasks.Revoke(tx, task.ID, "it was cancelled"); err != nil {
		return err
	}
	task.Message, task.Error = reason, nil
	if err := tasks.Move(tx, task, tasks.Cancelled); err != nil {
		return err
	}
	return l.propagate(tx, task)
}

// Retry gives a failed or cancelled task a fresh set of attempts, and revives the tasks that were cancelled for it.
func (l *Rules) Retry(tx *store.Tx, task *tasks.Row, feedback string) error {
	if task.Status != tasks.Failed && task.Status != tasks.Cancelled {
		return fault.New(fault.Conflict, "%s is %s; only a failed or cancelled task can be retried", task.ID, task.Status)
	}
	if lease, err := tasks.LeaseOf(tx, task.ID); err != nil {
		return err
	} else if lease != nil {
		return fault.New(fault.Conflict, "the last attempt at %s is still being stopped; retry in a few seconds", task.ID)
	}
	if doomed, err := tasks.Doomed(tx, task.ID); err != nil {
		return err
	} else if doomed != nil {
		return fault.New(fault.Conflict, "%s depends on %s, which is %s; retry that one", task.ID, doomed.ID, doomed.Status)
	}
	if err := l.checkRoom(tx, 1); err != nil {
		return err
	}
	task.Failures, task.Interruptions, task.Dismissed = 0, 0, false
	task.Feedback, task.Message, task.Error, task.AssignedAgent = feedback, "", nil, task.Lane.AgentID
	if err := tasks.Move(tx, task, tasks.Pending); err != nil {
		return err
	}
	if err := reopenRun(tx, task.RunID); err != nil {
		return err
	}
	if _, err := l.ensureAgent(tx, task); err != nil {
		return err
	}
	if err := l.propagate(tx, task); err != nil {
		return err
	}
	return l.advance(tx, task)
}
