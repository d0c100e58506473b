package lifecycle

import (
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/placement"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// QueueMerge puts a completed task's work in the merge queue. The task is running again until that has landed.
func QueueMerge(tx *store.Tx, task *taskdb.Row) error {
	switch changes := task.Changes; {
	case task.Held != nil:
		return fault.New(fault.Conflict, "the work of %s cannot be merged yet: %s", task.ID, describeHeld(task.Held))
	case changes != nil && changes.Merged, task.Git.Merge && !task.Status.Ended():
		return nil
	case !task.Status.Ended() || len(task.Attempts) == 0 || task.Attempts[len(task.Attempts)-1].Outcome != "completed": // work that was cancelled in the merge queue may be merged
		return fault.New(fault.Conflict, "%s is %s; only completed work can be merged", task.ID, task.Status)
	case changes == nil || changes.Branch == "":
		return fault.New(fault.Conflict, "%s left no work on a branch, so there is nothing to merge", task.ID)
	case !task.Git.IsBranch:
		return fault.New(fault.Conflict, "%s started from a commit and not from a branch; merge %s yourself", task.ID, changes.Branch)
	}
	if err := checkParent(tx, task); err != nil {
		return err
	}
	if dependency, err := taskdb.UnsettledDependency(tx, task.ID); err != nil {
		return err
	} else if dependency != nil && task.Judging.BuiltOnHeld {
		return fault.New(fault.Conflict, "%s builds on the work of %s, which has not been accepted; settle that one first", task.ID, dependency.ID)
	}
	task.Git.Merge, task.Git.MergeAt, task.Failures, task.Interruptions = true, tx.Now, 0, 0
	if lease, err := taskdb.LeaseOf(tx, task.ID); err != nil {
		return err
	} else if lease != nil {
		return fault.New(fault.Conflict, "the last merge of %s is still being stopped; try again in a few seconds", task.ID)
	}
	return resume(tx, task)
}

// resume makes a task that had ended running again.
func resume(tx *store.Tx, task *taskdb.Row) error {
	task.Message, task.Error, task.Dismissed = "", nil, false
	if err := taskdb.Move(tx, task, tasks.Running); err != nil {
		return err
	}
	if err := reopenRun(tx, task.RunID); err != nil {
		return err
	}
	return propagate(tx, task)
}

// blockedRetryDelay returns how long to wait before trying a blocked task again. The longer it has been blocked, the longer the wait.
func blockedRetryDelay(tx *store.Tx, task *taskdb.Row) time.Duration {
	since := task.CreatedAt
	if n := len(task.Attempts); n > 0 {
		since = task.Attempts[n-1].EndedAt
	}
	return min(max(tx.Now.Sub(since)/10, time.Second), time.Minute)
}

// needsDelivery reports whether a task whose attempt succeeded has work to be merged or pushed.
func needsDelivery(task *taskdb.Row) bool {
	return task.Changes != nil && len(task.Changes.Files) > 0 && (task.Git.Merge || task.Git.Remote != "")
}

// StartMerge gives the merge queue its lease on a task.
func (l *Rules) StartMerge(tx *store.Tx, task *taskdb.Row, token, queue string, load *placement.Load) (*taskdb.Lease, error) {
	if moved, rechecked := l.adoptSharedRemote(task), l.usePresentChecks(task); moved || rechecked {
		if err := taskdb.Save(tx, task, ""); err != nil {
			return nil, err
		}
	}
	lease := &taskdb.Lease{TaskID: task.ID, Attempt: len(task.Attempts)}
	lease.TakeOver(taskdb.MergeQueue, l.topology.NodeID, queue)
	load.Add(lease)
	return lease, lease.Grant(tx, token)
}

// settleMerge records the outcome of a merge or a push, and decides what happens to the task next.
func (l *Rules) settleMerge(tx *store.Tx, lease *taskdb.Lease, outcome attempt.Outcome) error {
	task, err := releaseLease(tx, lease)
	if err != nil {
		return err
	}
	task.Git.Passed, task.Secrets.Suspects = outcome.Passed, outcome.Suspects
	record := &task.Attempts[len(task.Attempts)-1]
	for _, warning := range outcome.Warnings {
		if !slices.Contains(record.Warnings, warning) {
			record.Warnings = append(record.Warnings, warning)
		}
	}
	if outcome.Checks != nil && outcome.Kind != attempt.Interrupted {
		task.Checks = outcome.Checks
	}
	if outcome.Evidence != nil && outcome.Kind != attempt.Interrupted || outcome.Kind == attempt.Failed { // or else it was not judged again
		if err := recordEvidence(tx, task, outcome); err != nil {
			return err
		}
	}
	if outcome.Changes != nil {
		task.Changes = outcome.Changes
		if task.Status == tasks.Cancelled { // too late, since the work has landed
			if err := resume(tx, task); err != nil {
				return err
			}
		}
		if err := taskdb.Save(tx, task, "task:merged"); err != nil {
			return err
		}
	}
	if task.Message == task.Git.Blocked {
		task.Message = ""
	}
	if task.Status == tasks.Cancelled {
		return taskdb.Save(tx, task, "task:stopped")
	}
	switch outcome.Kind {
	case attempt.Succeeded:
		if err := complete(tx, task); err != nil {
			return err
		}
		return l.recheckAfterMend(tx, task)
	case attempt.Interrupted:
		return taskdb.Save(tx, task, "")
	case attempt.Held:
		return hold(tx, task, outcome.Error.Message)
	case attempt.Unjudged:
		return judgeAgain(tx, task, outcome.Error)
	case attempt.Blocked:
		reason, event := outcome.Error.Message, "task:blocked"
		if reason == task.Git.Blocked { // announced already
			event = ""
		}
		task.Git.Blocked, task.Message = reason, reason
		task.Git.MergeAt = tx.Now.Add(blockedRetryDelay(tx, task))
		return taskdb.Save(tx, task, event)
	default:
		record.Outcome, record.Error = "failed", outcome.Error
		task.Git.Refresh = true // the next attempt starts by merging in the base
		return l.fail(tx, task, outcome.Error)
	}
}
