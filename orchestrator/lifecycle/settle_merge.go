package lifecycle

import (
	"fmt"
	"slices"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/tasks/verify"
)

// maxFreeRaces stops a task whose base always moves faster than its agent from spending for ever.
const maxFreeRaces = 10

// settleBatch records the outcomes of the tasks that were merged under one lease. A task with none keeps its lease, until that is found to be lost.
func (l *Rules) settleBatch(tx *store.Tx, leader *taskdb.Lease, outcome attempt.Outcome) error {
	type report struct {
		lease   *taskdb.Lease
		outcome attempt.Outcome
	}
	reports := []report{{leader, outcome}}
	for _, id := range leader.Batch {
		lease, err := taskdb.LeaseOf(tx, id)
		if err != nil {
			return err
		}
		if own, reported := outcome.Batch[id]; reported && lease != nil && lease.Leader == leader.ID {
			reports = append(reports, report{lease, own})
		}
	}
	if slices.ContainsFunc(reports, func(r report) bool {
		return r.outcome.Kind != attempt.Succeeded && r.outcome.Kind != attempt.Interrupted
	}) {
		if err := clearSuspects(tx, leader.TaskID); err != nil {
			return err
		}
	}
	for _, landed := range []bool{true, false} { // so that no task waits behind one that has just landed
		for _, r := range reports {
			if (r.outcome.Kind == attempt.Succeeded) != landed {
				continue
			}
			if err := l.settleMerge(tx, r.lease, r.outcome); err != nil {
				return err
			}
		}
	}
	return nil
}

// clearSuspects follows a batch of suspects that has not passed. It holds what failed, so the other suspects no longer are.
func clearSuspects(tx *store.Tx, leaderID string) error {
	queue, err := taskdb.MergeQueueRows(tx)
	if !slices.ContainsFunc(queue, func(task *taskdb.Row) bool { return task.ID == leaderID && task.Git.Turn.Suspect }) {
		return err
	}
	for _, task := range queue {
		if task.Git.Turn.Suspect {
			task.Git.Turn.Suspect = false
			if err := taskdb.Save(tx, task, ""); err != nil {
				return err
			}
		}
	}
	return nil
}

// settleMerge records the outcome of one task's merge or push, and decides what happens to the task next.
func (l *Rules) settleMerge(tx *store.Tx, lease *taskdb.Lease, outcome attempt.Outcome) error {
	task, err := releaseLease(tx, lease)
	if err != nil {
		return err
	}
	if lease.Revoked != "" && outcome.Changes == nil && task.Status != tasks.Cancelled { // it may have to land another way now
		outcome = attempt.InterruptedBy(lease.Revoked)
	}
	tx.Observe(func() any { return Settled{*task, *lease, outcome, tx.Now} })
	if err := recordMerge(tx, task, outcome); err != nil {
		return err
	}
	switch {
	case outcome.Changes != nil:
		return l.settleLanded(tx, task, outcome)
	case task.Git.Pull.Merged != nil:
		return l.landByPullRequest(tx, task)
	case task.Status == tasks.Cancelled:
		return taskdb.Save(tx, task, "task:stopped")
	}
	turn := &task.Git.Turn
	switch outcome.Kind {
	case attempt.Succeeded:
		if task.Git.PR {
			return awaitPullRequest(tx, task, outcome.Passed)
		}
		return complete(tx, task)
	case attempt.Interrupted, attempt.Split, attempt.Alone:
		turn.Suspect, turn.Alone = turn.Suspect || outcome.Kind == attempt.Split, turn.Alone || outcome.Kind == attempt.Alone
		return taskdb.Save(tx, task, "")
	case attempt.Held:
		return hold(tx, task, outcome.Error.Message)
	case attempt.Unjudged:
		task.Git.Pull.Head = outcome.PullHead
		return judgeAgain(tx, task, outcome.Error)
	case attempt.Blocked:
		reason, event := outcome.Error.Message, "task:blocked"
		if reason == task.Git.Blocked { // announced already
			event = ""
		}
		task.Git.Blocked, task.Message, turn.Resolving = reason, reason, false
		task.Git.MergeAt = tx.Now.Add(blockedRetryDelay(tx, task))
		return taskdb.Save(tx, task, event)
	}
	return l.sendBack(tx, task, outcome)
}

// recordMerge copies to the task what a merge or a push has found.
func recordMerge(tx *store.Tx, task *taskdb.Row, outcome attempt.Outcome) error {
	task.Git.Passed, task.Secrets.Suspects = outcome.Passed, outcome.Suspects
	addWarnings(task, outcome.Warnings...)
	if task.Message == task.Git.Blocked {
		task.Message = ""
	}
	if outcome.Kind == attempt.Interrupted || outcome.Kind == attempt.LostRace { // the latter may go on waiting, as it was
		return nil
	}
	if outcome.Checks != nil {
		task.Checks = outcome.Checks
	}
	if outcome.Evidence == nil && outcome.Kind != attempt.Failed { // it was not judged again
		return nil
	}
	if outcome.Evidence != nil && task.Evidence != nil && len(task.Evidence.Flaky) > 0 {
		outcome.Evidence = verify.WithFlaky(*outcome.Evidence, task.Evidence.Flaky, task.Checks)
	}
	return recordEvidence(tx, task, outcome)
}

func addWarnings(task *taskdb.Row, warnings ...string) {
	record := &task.Attempts[len(task.Attempts)-1]
	for _, warning := range warnings {
		if !slices.Contains(record.Warnings, warning) {
			record.Warnings = append(record.Warnings, warning)
		}
	}
}

func (l *Rules) settleLanded(tx *store.Tx, task *taskdb.Row, outcome attempt.Outcome) error {
	if task.Status == tasks.Cancelled { // too late, since the work has landed
		if err := resume(tx, task); err != nil {
			return err
		}
	}
	if err := unblock(tx, task); err != nil {
		return err
	}
	return l.completeLanded(tx, task, outcome.Changes, outcome.Included, true)
}

// unblock lets the work that waits for the same reason as a task that has just landed go on at once, and in one batch.
func unblock(tx *store.Tx, landed *taskdb.Row) error {
	if landed.Git.Blocked == "" {
		return nil
	}
	queue, err := taskdb.MergeQueueRows(tx)
	for _, task := range queue {
		if task.ID != landed.ID && task.Git.Blocked == landed.Git.Blocked && !task.Git.MergeAt.IsZero() {
			task.Git.Blocked, task.Message = "", ""
			task.Git.JoinQueue(tx.Now)
			if err := taskdb.Save(tx, task, "task:progress"); err != nil {
				return err
			}
		}
	}
	return err
}

// sendBack gives work that could not land to its agent, with the base merged in. To lose a race costs no attempt,
// but a command that was given only one is not run twice.
func (l *Rules) sendBack(tx *store.Tx, task *taskdb.Row, outcome attempt.Outcome) error {
	turn := &task.Git.Turn
	free := outcome.Kind == attempt.LostRace && turn.Races < maxFreeRaces && (!task.Lane.Command || task.MaxAttempts > 1)
	if free {
		queue, err := taskdb.ResolvingRows(tx)
		if err != nil {
			return err
		}
		if turn.Lost, task.Git.Blocked = true, ""; task.WaitsBehind(queue) != nil {
			return taskdb.Save(tx, task, "task:progress")
		}
	}
	if outcome.Kind == attempt.LostRace {
		outcome.Kind = attempt.Failed
		if err := recordMerge(tx, task, outcome); err != nil {
			return err
		}
	}
	record := &task.Attempts[len(task.Attempts)-1]
	record.Outcome, record.Error, task.Git.Refresh = "failed", outcome.Error, true
	if !free {
		return l.fail(tx, task, outcome.Error)
	}
	*turn = taskdb.Turn{Place: turn.Place, Resolving: !task.Git.ByHand && !task.Git.PR, Races: turn.Races + 1}
	record.Error = &tasks.Error{Kind: outcome.Error.Kind, Message: outcome.Error.Message + " (this uses no attempt)"}
	task.Error, task.Verified = record.Error, false
	return scheduleRetry(tx, task, 0)
}

// noteReturned tells the user of completed work that they had merged, and that an agent has changed since.
func noteReturned(task *taskdb.Row) {
	if task.Git.ByHand && !task.Git.Merge {
		task.Git.ByHand = false
		why := ""
		if n := len(task.Attempts); n > 1 && task.Attempts[n-2].Error != nil {
			why = " (" + text.FirstLine(task.Attempts[n-2].Error.Message, 150) + ")"
		}
		task.Message = fmt.Sprintf("it did not land on %s as you had reviewed it%s, and its agent has run again; review it again, and then run: claude-flow tasks merge %s", task.Git.Base, why, store.ShortID(task.ID))
	}
}
