package lifecycle

import (
	"cmp"

	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/placement"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Retry gives a task that has ended, or is held, a fresh set of attempts, and revives the tasks that were cancelled for it.
// limit, unless it is zero, replaces the task's budget.
func (l *Rules) Retry(tx *store.Tx, task *taskdb.Row, feedback string, limit tasks.Budget) error {
	return l.reopenAndQueue(tx, task, func() error { return l.reopen(tx, task, feedback, limit) })
}

// reopenAndQueue has reopen make a task Pending. It then updates the task's dependents, and queues it.
func (l *Rules) reopenAndQueue(tx *store.Tx, task *taskdb.Row, reopen func() error) error {
	if failed, err := taskdb.FailedDependency(tx, task.ID); err != nil {
		return err
	} else if failed != nil && task.Status.Ended() {
		return fault.New(fault.Conflict, "%s depends on %s, which is %s; retry that one", task.Named(), failed.Named(), failed.Status)
	}
	if err := reopen(); err != nil {
		return err
	}
	if err := propagate(tx, task); err != nil {
		return err
	}
	return advance(tx, task)
}

// reopen makes a task Pending for its agent. The caller then updates its dependents, and queues it.
func (l *Rules) reopen(tx *store.Tx, task *taskdb.Row, feedback string, limit tasks.Budget) error {
	if err := l.checkReopen(tx, task, "retried"); err != nil {
		return err
	}
	task.Budget = cmp.Or(limit, task.Budget)
	if over, err := placement.OwnBudgetError(tx, task); err != nil {
		return err
	} else if over != nil {
		return fault.New(fault.Conflict, "%s", over.Message)
	}
	if err := endPauses(tx, func(p roster.Pause) bool { return task.ParentID == "" && p.Runtime == task.Runtime }); err != nil {
		return err
	}
	task.Git.Refresh = task.Git.Refresh || task.HasOpenPullRequest()
	task.Feedback, task.AssignedAgent, task.Judging = feedback, task.Lane.AgentID, task.Judging.Reopened()
	if err := l.makePending(tx, task, 0); err != nil {
		return err
	}
	if len(task.Choice.Rivals) > 0 { // it ended before its reviewer had chosen
		task.Choice = taskdb.Choice{}
	}
	if task.AwaitsTries() {
		return l.reopenTries(tx, task)
	}
	_, err := l.ensureAgent(tx, task)
	return err
}

// checkReopen refuses a task that cannot run again. done says what was to be done with it.
func (l *Rules) checkReopen(tx *store.Tx, task *taskdb.Row, done string) error {
	switch {
	case task.Question != nil:
		return fault.New(fault.Conflict, "%s cannot be %s, as %s", task.Named(), done, describeHeld(task.WaitsFor()))
	case !task.Status.Ended() && !task.IsHeld() && !task.Git.Pull.Awaited:
		return fault.New(fault.Conflict, "%s is %s; only a task that has ended, or whose work is held, can be %s", task.Named(), task.Status, done)
	case task.Changes != nil && task.Changes.Merged:
		return fault.New(fault.Conflict, "the work of %s has been merged; create a new task to change it", task.Named())
	case task.Status == tasks.Completed && task.Changes == nil:
		return fault.New(fault.Conflict, "%s is completed, and only work on a branch can be reopened; create a new task", task.Named())
	}
	if err := checkParent(tx, task); err != nil {
		return err
	}
	if lease, err := taskdb.LeaseOf(tx, task.ID); err != nil {
		return err
	} else if lease != nil {
		return fault.New(fault.Conflict, "the last attempt at %s is still being stopped; retry in a few seconds", task.Named())
	}
	return l.checkQueueSize(tx, 1)
}

// makePending reopens a task and its run. failures is how many of its attempts count as used.
func (l *Rules) makePending(tx *store.Tx, task *taskdb.Row, failures int) (err error) {
	task.Failures, task.Interruptions, task.Dismissed, task.Verified, task.Progress = failures, 0, false, false, 0
	task.Message, task.Error = "", nil
	l.usePresentChecks(task)
	if task.IsHeld() {
		err = withdrawHeld(tx, task)
	} else {
		err = taskdb.Move(tx, task, tasks.Pending)
	}
	if err != nil {
		return err
	}
	return reopenRun(tx, task.RunID)
}
