package lifecycle

import (
	"cmp"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/budget"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/tasks/verify"
)

// maxInterruptions stops a task that brings the daemon down from doing so for ever.
const maxInterruptions = 5

// Settled is what the store's observer gets when the work under a lease has ended: an attempt, a merge or a push.
type Settled struct {
	Task    taskdb.Row
	Lease   taskdb.Lease
	Outcome attempt.Outcome
	At      time.Time
}

// Settle records the outcome of an attempt whose processes are gone, charges its cost, and decides what
// happens to the task next. An outcome of any attempt but the one that holds the lease changes nothing.
func (l *Rules) Settle(tx *store.Tx, taskID string, number int, outcome attempt.Outcome) error {
	lease, err := taskdb.LeaseOf(tx, taskID)
	if lease == nil || lease.Attempt != number || lease.Holder == taskdb.MergeQueue {
		return err
	}
	if lease.Answer != nil && lease.Revoked == "" && outcome.Kind == attempt.Interrupted { // only its checks need to run again
		lease.Holder = taskdb.Answered
		return lease.Save(tx)
	}
	task, err := releaseLease(tx, lease)
	if err != nil {
		return err
	}
	record := recordOutcome(tx, task, number, outcome)
	tx.Observe(func() any { return Settled{*task, *lease, outcome, tx.Now} })
	if err := recordEvidence(tx, task, outcome); err != nil {
		return err
	}
	charged, err := charge(tx, task, lease, outcome.Usage)
	if err == nil {
		err = lowerChildReservations(tx, lease, charged)
	}
	if err != nil {
		return err
	}
	switch {
	case task.Git.Pull.Merged != nil:
		err = l.landByPullRequest(tx, task)
	case task.Status == tasks.Cancelled:
		record.Outcome, record.Error = "cancelled", nil
		err = taskdb.Save(tx, task, "task:stopped")
	default:
		var waits bool
		if waits, err = followDialogue(tx, task, outcome); !waits && err == nil {
			err = l.decideNext(tx, task, lease, outcome, charged)
		}
	}
	if err != nil || lease.AgentID == "" {
		return err
	}
	return l.releaseAgent(tx, lease, outcome)
}

// releaseLease removes a lease, and returns its task.
func releaseLease(tx *store.Tx, lease *taskdb.Lease) (*taskdb.Row, error) {
	task, err := taskdb.Get(tx, lease.TaskID)
	if err != nil {
		return nil, err
	}
	return task, lease.Release(tx)
}

// recordOutcome copies an outcome to the task and to its record of the attempt, which it returns.
func recordOutcome(tx *store.Tx, task *taskdb.Row, number int, outcome attempt.Outcome) *tasks.Attempt {
	if task.Git.Blocked != "" {
		task.Git.Blocked, task.Message = "", ""
	}
	if !task.Attempts[number-1].Recheck {
		task.Output, task.Secrets.Output = outcome.Output, outcome.Unmasked.Output
	}
	task.Checks, task.Secrets.Suspects = append([]tasks.Check{}, outcome.Checks...), outcome.Suspects
	task.Secrets.Add(outcome.Unmasked.Fingerprints)
	task.Git.Message, task.Git.Author = cmp.Or(outcome.Message, task.Git.Message), cmp.Or(outcome.Author, task.Git.Author)
	task.Dialogue.Heard, task.Dialogue.Recap = max(task.Dialogue.Heard, outcome.Heard), cmp.Or(outcome.Recap, task.Dialogue.Recap)
	if outcome.ConversationTooLong {
		task.Conversation = ""
	}
	if outcome.FailOnBase != nil {
		task.Judging.FailOnBase = outcome.FailOnBase
	}
	if outcome.Changes != nil {
		if task.Changes != nil && task.Attempts[number-1].Recheck { // which may have run on another machine than the work
			outcome.Changes.LeftOut = task.Changes.LeftOut
		}
		task.Changes, task.Git.Passed = outcome.Changes, checkout.MergeCandidate{}
		if task.Git.Start == "" || task.Git.Refresh {
			task.Git.Start = outcome.Changes.From
		}
	}
	record := &task.Attempts[number-1]
	record.EndedAt, record.Error, record.Usage, record.Times = tx.Now, outcome.Error, outcome.Usage, outcome.Times
	record.Warnings = outcome.Warnings
	switch outcome.Kind {
	case attempt.Succeeded, attempt.Held:
		record.Outcome, record.Error = "completed", nil
	case attempt.Interrupted, attempt.RateLimited, attempt.Unjudged, attempt.Asked:
		record.Outcome = "interrupted"
	default:
		record.Outcome = "failed"
	}
	return record
}

// recordEvidence stores what the gates found, unless the attempt ended before they could replace what they had found earlier.
func recordEvidence(tx *store.Tx, task *taskdb.Row, outcome attempt.Outcome) error {
	if outcome.Kind != attempt.Interrupted && outcome.Kind != attempt.NotStarted {
		task.Evidence, task.Judging.Judged = outcome.Evidence, outcome.Judged
	}
	if outcome.Failed.Tree != "" {
		task.Judging.Failed = outcome.Failed
	}
	task.Judging.Fork = cmp.Or(outcome.Fork, task.Judging.Fork)
	return taskdb.SetAccepted(tx, outcome.Mended, false)
}

// decideNext completes a task, queues it for another attempt or for the merge queue, or fails it.
func (l *Rules) decideNext(tx *store.Tx, task *taskdb.Row, lease *taskdb.Lease, outcome attempt.Outcome, charged budget.Amount) error {
	task.Error = outcome.Error
	if outcome.Kind != attempt.Interrupted && outcome.Kind != attempt.NotStarted {
		if len(task.Choice.Rivals) > 0 {
			return settleChoice(tx, task, outcome)
		}
		task.Judging.Recheck = outcome.Kind == attempt.OverBudget && outcome.Evidence != nil // only its review is left to do
	}
	switch outcome.Kind {
	case attempt.Succeeded:
		task.Git.Refresh = false
		return proceed(tx, task)
	case attempt.Held:
		task.Git.Refresh = false
		if task.TryOf != "" && !task.Git.Merge { // a person judges it only if it is chosen
			return end(tx, task, tasks.Failed)
		}
		return hold(tx, task, outcome.Error.Message)
	case attempt.SentBack:
		task.Judging.ToldFindings = task.Judging.ToldFindings || len(verify.OpenFindings(outcome.Evidence)) > 0
		task.Judging.ToldBaseFailure = task.Judging.ToldBaseFailure || len(verify.OpenBaseFailures(outcome.Evidence)) > 0
		return scheduleRetry(tx, task, 0)
	case attempt.Unjudged:
		return judgeAgain(tx, task, outcome.Error)
	case attempt.NotStarted:
		task.Attempts, task.Error, task.Message = task.Attempts[:lease.Attempt-1], nil, outcome.Error.Message
		if lease.Queue != "" && lease.Worker == "" { // it has waited for a worker already
			return scheduleRetry(tx, task, 0)
		}
		return scheduleRetry(tx, task, blockedRetryDelay(tx, task))
	case attempt.RateLimited, attempt.Asked: // the latter has been answered already
		return scheduleRetry(tx, task, 0)
	case attempt.Interrupted:
		task.Interruptions++
		if task.FailOnInterrupt && !task.Judging.Recheck || task.Interruptions > maxInterruptions {
			return end(tx, task, tasks.Failed)
		}
		return scheduleRetry(tx, task, 0)
	case attempt.OverBudget:
		return requeueIfBudgetLeft(tx, task, lease, charged)
	case attempt.LoginRefused, attempt.CannotRun: // only a person can help
		return end(tx, task, tasks.Failed)
	}
	if task.Choice.Commit != "" && task.Changes == nil && task.Attempts[lease.Attempt-1].Recheck { // the base has moved since its chosen try began
		return scheduleRetry(tx, task, 0)
	}
	return l.fail(tx, task, outcome.Error)
}

// releaseAgent adds an attempt's usage to its agent, and makes the agent idle if it has no other attempt.
func (l *Rules) releaseAgent(tx *store.Tx, lease *taskdb.Lease, outcome attempt.Outcome) error {
	agent, err := roster.Get(tx, lease.AgentID)
	if err != nil {
		return err
	}
	busy, err := taskdb.AgentHasLease(tx, agent.ID)
	if err != nil {
		return err
	}
	if e := outcome.Error; e != nil && (outcome.Runtime == attempt.RuntimeFailed || e.Kind == tasks.KindAuth) {
		if err := roster.AppendEvent(tx, agent, "agent:error", e.Message); err != nil {
			return err
		}
	}
	if outcome.Runtime != attempt.RuntimeNotCalled {
		if err := l.updateRuntimePause(tx, agent, lease.Runtime, outcome); err != nil {
			return err
		}
	}
	status := agent.Status
	if status == agents.Active && !busy {
		status = agents.Idle
	}
	agent.Usage = agent.Usage.Plus(outcome.Usage)
	return roster.Save(tx, agent, status, "")
}

// SettleLease stores the outcome of the work under a lease, which the caller has just read.
func (l *Rules) SettleLease(tx *store.Tx, lease *taskdb.Lease, outcome attempt.Outcome) error {
	if lease.Holder == taskdb.MergeQueue {
		return l.settleBatch(tx, lease, outcome)
	}
	return l.Settle(tx, lease.TaskID, lease.Attempt, outcome)
}

// SettleLost ends work that will never report. It is charged what it had reported, or else its reservation.
func (l *Rules) SettleLost(tx *store.Tx, lease *taskdb.Lease, reason string, recovered *tasks.Changes) error {
	task, err := taskdb.Get(tx, lease.TaskID)
	if err != nil {
		return err
	}
	outcome := attempt.InterruptedBy(reason)
	switch {
	case lease.Holder == taskdb.MergeQueue:
		outcome.Passed = task.Git.Passed
	case lease.Queue != "" && lease.Worker == "":
		outcome.Kind = attempt.NotStarted
	default:
		outcome.Changes = recovered
		outcome.Usage = attempt.WithCost(task.Attempts[lease.Attempt-1].Usage, l.runtimes.Prices(lease.Runtime))
		outcome.Usage.Unknown = lease.AgentID != "" && outcome.Usage.USD == 0
	}
	return l.SettleLease(tx, lease, outcome)
}
