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
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

const (
	// maxInterruptions stops a task that brings the daemon down from doing so for ever.
	maxInterruptions = 5
	maxPause         = 5 * time.Minute
)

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
	charged, err := charge(tx, task, lease, outcome.Usage)
	if err != nil {
		return err
	}
	if task.Status == tasks.Cancelled {
		record.Outcome, record.Error = "cancelled", nil
		err = taskdb.Save(tx, task, "task:stopped")
	} else {
		err = l.decideNext(tx, task, lease, outcome, charged)
	}
	if err != nil || lease.AgentID == "" {
		return err
	}
	return l.releaseAgent(tx, lease.AgentID, outcome)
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
	task.Output, task.Checks = outcome.Output, append([]tasks.Check{}, outcome.Checks...)
	if outcome.Changes != nil {
		task.Changes = outcome.Changes
		if task.Git.Start == "" || task.Git.Refresh {
			task.Git.Start = outcome.Changes.From
		}
	}
	record := &task.Attempts[number-1]
	record.EndedAt, record.Error, record.Usage = tx.Now, outcome.Error, outcome.Usage
	switch outcome.Kind {
	case attempt.Succeeded:
		record.Outcome = "completed"
	case attempt.Interrupted, attempt.RateLimited:
		record.Outcome = "interrupted"
	default:
		record.Outcome = "failed"
	}
	return record
}

// decideNext completes a task, queues it for another attempt or for the merge queue, or fails it.
func (l *Rules) decideNext(tx *store.Tx, task *taskdb.Row, lease *taskdb.Lease, outcome attempt.Outcome, charged budget.Amount) error {
	task.Error = outcome.Error
	switch outcome.Kind {
	case attempt.Succeeded:
		task.Git.Refresh = false
		if !undelivered(task) {
			return l.complete(tx, task)
		}
		task.Git.MergeAt = tx.Now
		if err := taskdb.Save(tx, task, "task:progress"); err != nil {
			return err
		}
		return l.disown(tx, task)
	case attempt.NotStarted:
		task.Attempts, task.Error, task.Message = task.Attempts[:lease.Attempt-1], nil, outcome.Error.Message
		if lease.Queue != "" && lease.Worker == "" { // it has waited for a worker already
			return again(tx, task, 0)
		}
		return again(tx, task, lookAgain(tx, task))
	case attempt.RateLimited:
		return again(tx, task, 0)
	case attempt.Interrupted:
		task.Interruptions++
		if task.FailOnInterrupt || task.Interruptions > maxInterruptions {
			return l.end(tx, task, tasks.Failed)
		}
		return again(tx, task, 0)
	case attempt.OverBudget:
		return l.requeueIfBudgetLeft(tx, task, lease, charged)
	case attempt.LoginRefused: // only a person can log in
		return l.end(tx, task, tasks.Failed)
	default:
		return l.fail(tx, task, outcome.Error)
	}
}

// requeueIfBudgetLeft queues a task for another share of a larger budget if it only spent its reservation, and else fails it.
func (l *Rules) requeueIfBudgetLeft(tx *store.Tx, task *taskdb.Row, lease *taskdb.Lease, charged budget.Amount) error {
	ownBudgetErr, err := overdrawn(tx, task)
	if err != nil {
		return err
	}
	spent, err := usedUp(tx, lease, charged)
	if err != nil {
		return err
	}
	if ownBudgetErr == nil && spent {
		task.Attempts[lease.Attempt-1].Outcome = "interrupted"
		task.Overruns++
		return again(tx, task, 0)
	}
	task.Error = cmp.Or(ownBudgetErr, task.Error)
	return l.end(tx, task, tasks.Failed)
}

// fail uses up one of a task's attempts.
func (l *Rules) fail(tx *store.Tx, task *taskdb.Row, failure *tasks.Error) error {
	task.Error, task.Verified = failure, false
	if task.Failures++; task.Failures < task.MaxAttempts {
		return again(tx, task, l.retryDelay(task))
	}
	return l.end(tx, task, tasks.Failed)
}

func again(tx *store.Tx, task *taskdb.Row, after time.Duration) error {
	if task.AssignedAgent, task.ReadyAt = task.Lane.AgentID, tx.Now.Add(after); task.Error != nil {
		task.Message = "" // which was about that attempt
	}
	return taskdb.Move(tx, task, tasks.Pending)
}

func (l *Rules) complete(tx *store.Tx, task *taskdb.Row) error {
	var took time.Duration
	for _, a := range task.Attempts {
		took += a.EndedAt.Sub(a.StartedAt)
	}
	task.Verified, task.LastChecks, task.Feedback = len(task.Checks) > 0, nil, ""
	return cmp.Or(taskdb.Took(tx, task.Type, took), l.end(tx, task, tasks.Completed))
}

// end gives a task its last status, with all that follows from that.
func (l *Rules) end(tx *store.Tx, task *taskdb.Row, status tasks.Status) error {
	if status == tasks.Failed && task.AllowFailure {
		if err := carryThrough(tx, task); err != nil {
			return err
		}
	}
	if err := cmp.Or(l.disown(tx, task), noteChildren(tx, task, status), taskdb.Move(tx, task, status)); err != nil {
		return err
	}
	return cmp.Or(withdraw(tx, task), remember(tx, task), stir(tx, task), l.propagate(tx, task))
}

// retryDelay doubles coordination.retryDelay with each failure.
func (l *Rules) retryDelay(task *taskdb.Row) time.Duration {
	if task.AsStep.NoPause {
		return 0
	}
	pause := l.settings.Get().Coordination.RetryDelay.Std()
	for failures := task.Failures; failures > 1 && pause < maxPause; failures-- {
		pause = min(2*pause, maxPause)
	}
	return pause
}

// releaseAgent charges an agent for an attempt, and makes it idle if that was its last.
func (l *Rules) releaseAgent(tx *store.Tx, agentID string, outcome attempt.Outcome) error {
	agent, err := roster.Get(tx, agentID)
	if err != nil {
		return err
	}
	busy, err := taskdb.Busy(tx, agentID)
	if err != nil {
		return err
	}
	if e := outcome.Error; e != nil && (outcome.Runtime == attempt.RuntimeFailed || outcome.Kind == attempt.LoginRefused) {
		if err := roster.Announce(tx, agent, "agent:error", e.Message); err != nil {
			return err
		}
	}
	if outcome.Runtime != attempt.RuntimeNotCalled {
		if err := l.judge(tx, agent, outcome); err != nil {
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

// Record stores the outcome of the work under a lease, which the caller has just read.
func (l *Rules) Record(tx *store.Tx, lease *taskdb.Lease, outcome attempt.Outcome) error {
	if lease.Holder == taskdb.MergeQueue {
		return l.settleMerge(tx, lease, outcome)
	}
	return l.Settle(tx, lease.TaskID, lease.Attempt, outcome)
}

// Lose ends work that will never report. It is charged what it had reported, or else its reservation.
func (l *Rules) Lose(tx *store.Tx, lease *taskdb.Lease, reason string, recovered *tasks.Changes) error {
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
	return l.Record(tx, lease, outcome)
}
