package lifecycle

import (
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/tasks/verify"
)

const maxRetryDelay = 5 * time.Minute

// fail uses up one of a task's attempts, and fails the task if that was its last.
func (l *Rules) fail(tx *store.Tx, task *taskdb.Row, failure *tasks.Error) error {
	task.Error, task.Verified = failure, false
	task.Failures++
	if task.Failures < task.MaxAttempts {
		return scheduleRetry(tx, task, l.retryDelay(task))
	}
	return end(tx, task, tasks.Failed)
}

func scheduleRetry(tx *store.Tx, task *taskdb.Row, after time.Duration) error {
	task.AssignedAgent, task.ReadyAt = task.Lane.AgentID, tx.Now.Add(after)
	if task.Error != nil {
		task.Message = "" // it was about the attempt that failed
	}
	return taskdb.Move(tx, task, tasks.Pending)
}

// complete ends a task whose work has succeeded and, if need be, been delivered. It is verified if its checks passed, and nothing had to be accepted.
func complete(tx *store.Tx, task *taskdb.Row) error {
	return completeAs(tx, task, verify.Verified(task.Checks, task.Evidence))
}

func completeAs(tx *store.Tx, task *taskdb.Row, verified bool) error {
	var took time.Duration
	for _, a := range task.Attempts {
		took += a.EndedAt.Sub(a.StartedAt)
	}
	task.Verified = verified
	noteReturned(task)
	task.LastChecks, task.Feedback, task.Judging.Failed = nil, "", verify.FailedOn{}
	if task.Changes == nil || task.Changes.Merged { // it cannot be reopened
		task.Dialogue.Recap = ""
	}
	if err := taskdb.RecordDuration(tx, task.Type, took); err != nil {
		return err
	}
	return end(tx, task, tasks.Completed)
}

// end gives a task its final status, and updates its children, tries, approvals, summary, parent, dependents and run.
func end(tx *store.Tx, task *taskdb.Row, status tasks.Status) error {
	if status == tasks.Failed && task.AllowFailure {
		if err := passOnEarlierWork(tx, task); err != nil {
			return err
		}
	}
	if err := cancelChildren(tx, task); err != nil {
		return err
	}
	if err := noteIncompleteChildren(tx, task, status); err != nil {
		return err
	}
	if err := moveAndWithdraw(tx, task, status); err != nil {
		return err
	}
	if err := cancelTries(tx, task); err != nil {
		return err
	}
	if err := storeSummary(tx, task); err != nil {
		return err
	}
	if err := touchParent(tx, task); err != nil {
		return err
	}
	if err := afterTry(tx, task); err != nil {
		return err
	}
	return propagate(tx, task)
}

// retryDelay doubles coordination.retryDelay with each failure.
func (l *Rules) retryDelay(task *taskdb.Row) time.Duration {
	if task.Step.NoRetryDelay {
		return 0
	}
	delay := l.settings.Get().Coordination.RetryDelay.Std()
	for failures := task.Failures; failures > 1 && delay < maxRetryDelay; failures-- {
		delay = min(2*delay, maxRetryDelay)
	}
	return delay
}
