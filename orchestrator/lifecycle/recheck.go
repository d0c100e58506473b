package lifecycle

import (
	"slices"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/inbox"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/tasks/verify"
)

// Recheck has the gates judge a task's work again, with no agent, on its base and with its checks as they are now.
func (l *Rules) Recheck(tx *store.Tx, task *taskdb.Row) error {
	if (task.Status.Ended() || task.IsHeld()) && !workWasFinished(task) {
		return fault.New(fault.Conflict, "%s did not finish its work, so there is nothing to check; run: claude-flow tasks retry %s", task.Named(), store.ShortID(task.ID))
	}
	return l.reopenAndQueue(tx, task, func() error {
		if err := l.checkReopen(tx, task, "rechecked"); err != nil {
			return err
		}
		task.Judging = task.Judging.Reopened()
		task.Judging.Recheck, task.Judging.ToldFindings, task.Judging.ToldBaseFailure = true, true, true
		task.Git.Refresh = task.Git.IsBranch
		return l.makePending(tx, task, task.MaxAttempts-1) // so that no agent follows a failure
	})
}

// recheckAfterMend rechecks the work that is held for failures of a base, on which a task has just landed with the same checks passing.
func (l *Rules) recheckAfterMend(tx *store.Tx, landed *taskdb.Row) error {
	if !landed.Git.Merge || !landed.Verified {
		return nil
	}
	approvals, err := inbox.PendingWork(tx)
	for _, approval := range approvals {
		task, err := taskdb.Get(tx, approval.TaskID)
		if err != nil {
			return err
		}
		if task.Held == nil || task.Evidence.NoChange || len(verify.OpenBaseFailures(task.Evidence)) == 0 || task.Git.Base != landed.Git.Base || !slices.Equal(task.Verify, landed.Verify) {
			continue
		}
		task.Judging.Recheck, task.Judging.Failed, task.Git.Refresh = true, verify.FailedOn{}, true
		if err := l.reopenAndQueue(tx, task, func() error { return l.makePending(tx, task, task.Failures) }); err != nil {
			return err
		}
	}
	return err
}

// workWasFinished reports whether a task's last attempt came as far as the gates.
func workWasFinished(task *taskdb.Row) bool {
	if len(task.Attempts) == 0 {
		return false
	}
	last := task.Attempts[len(task.Attempts)-1]
	return last.Recheck || last.Outcome == "completed" || len(task.Checks) > 0 || last.Error != nil && last.Error.Kind == tasks.KindVerify
}

// judgeAgain follows work that the gates could not judge. That is no fault of the work's, so it costs no attempt.
func judgeAgain(tx *store.Tx, task *taskdb.Row, why *tasks.Error) error {
	task.Error = why
	if task.Interruptions++; task.Interruptions > maxInterruptions {
		return end(tx, task, tasks.Failed)
	}
	task.Judging.Recheck = true
	return scheduleRetry(tx, task, blockedRetryDelay(tx, task))
}

// usePresentChecks gives a task that has the project's checks those that it has now. To remove them all leaves a task with those that it had.
func (l *Rules) usePresentChecks(task *taskdb.Row) (changed bool) {
	checks := l.settings.Get().Orchestrator.Verify
	if !task.DefaultVerify || len(checks) == 0 || slices.Equal(checks, task.Verify) {
		return false
	}
	task.Verify, task.Git.Passed = checks, checkout.MergeCandidate{}
	return true
}
