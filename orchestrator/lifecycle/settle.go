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

// Settle records how an attempt went, once its processes are gone, and decides
// what follows. A report for any attempt but the one that holds the lease changes nothing.
func (l *Rules) Settle(tx *store.Tx, taskID string, number int, result attempt.Result) error {
	lease, err := taskdb.LeaseOf(tx, taskID)
	if lease == nil || lease.Attempt != number || lease.Holder == taskdb.MergeQueue {
		return err
	}
	if lease.Answer != nil && lease.Revoked == "" && outcome(result) == "interrupted" { // only its checks need to run again
		lease.Holder = taskdb.Answered
		return lease.Save(tx)
	}
	task, err := taskdb.Get(tx, taskID)
	if err := cmp.Or(err, lease.Release(tx)); err != nil {
		return err
	}
	if task.Git.Blocked != "" {
		task.Git.Blocked, task.Message = "", ""
	}
	record := &task.Attempts[number-1]
	record.EndedAt, record.Error, record.Usage, record.Outcome = tx.Now, result.Error, result.Usage, outcome(result)
	task.Output, task.Checks, task.Changes = result.Output, append([]tasks.Check{}, result.Checks...), cmp.Or(result.Changes, task.Changes)
	if c := result.Changes; c != nil && (task.Git.Start == "" || task.Git.Refresh) {
		task.Git.Start = c.From
	}
	charged, err := charge(tx, task, lease, result.Usage)
	if err != nil {
		return err
	}
	if task.Status == tasks.Cancelled {
		record.Outcome, record.Error = "cancelled", nil
		err = taskdb.Save(tx, task, "task:stopped")
	} else {
		err = l.conclude(tx, task, lease, result, charged)
	}
	if err != nil || lease.AgentID == "" {
		return err
	}
	return l.relieve(tx, lease.AgentID, result)
}

func outcome(result attempt.Result) string {
	switch {
	case result.Error == nil:
		return "completed"
	case result.Error.Kind == tasks.KindInterrupted, result.Limit != nil:
		return "interrupted"
	}
	return "failed"
}

func (l *Rules) conclude(tx *store.Tx, task *taskdb.Row, lease *taskdb.Lease, result attempt.Result, charged budget.Amount) error {
	switch task.Error = result.Error; {
	case result.Error == nil:
		if task.Git.Refresh = false; !undelivered(task) {
			return l.complete(tx, task)
		}
		task.Git.MergeAt = tx.Now
		return cmp.Or(taskdb.Save(tx, task, "task:progress"), l.disown(tx, task))
	case result.Unstarted:
		task.Attempts, task.Error, task.Message = task.Attempts[:lease.Attempt-1], nil, result.Error.Message
		if lease.Queue != "" && lease.Worker == "" { // it has had its wait
			return again(tx, task, 0)
		}
		return again(tx, task, lookAgain(tx, task))
	case result.Limit != nil:
		return again(tx, task, 0)
	case result.Error.Kind == tasks.KindInterrupted:
		if task.Interruptions++; !task.FailOnInterrupt && task.Interruptions <= maxInterruptions {
			return again(tx, task, 0)
		}
	case result.Error.Kind == tasks.KindBudget:
		over, err := overdrawn(tx, task)
		shareSpent, shareErr := usedUp(tx, lease, charged)
		if err != nil || shareErr != nil {
			return cmp.Or(err, shareErr)
		} else if over == nil && shareSpent { // it queues for another share
			task.Attempts[lease.Attempt-1].Outcome, task.Overruns = "interrupted", task.Overruns+1
			return again(tx, task, 0)
		}
		task.Error = cmp.Or(over, result.Error)
	case result.Error.Kind != tasks.KindAuth:
		return l.fail(tx, task, result.Error)
	}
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

// relieve charges an agent for an attempt, and makes it idle if that was its last.
func (l *Rules) relieve(tx *store.Tx, agentID string, result attempt.Result) error {
	agent, err := roster.Get(tx, agentID)
	if err != nil {
		return err
	}
	busy, err := taskdb.Busy(tx, agentID)
	if err != nil {
		return err
	}
	if e := result.Error; e != nil && (result.Broke || e.Kind == tasks.KindAuth) {
		if err := roster.Announce(tx, agent, "agent:error", e.Message); err != nil {
			return err
		}
	}
	if result.Ran {
		if err := l.judge(tx, agent, result); err != nil {
			return err
		}
	}
	status := agent.Status
	if status == agents.Active && !busy {
		status = agents.Idle
	}
	agent.Usage = agent.Usage.Plus(result.Usage)
	return roster.Save(tx, agent, status, "")
}

// Record stores the report of the work under a lease, which the caller has just read.
func (l *Rules) Record(tx *store.Tx, lease *taskdb.Lease, report attempt.Report) error {
	if lease.Holder == taskdb.MergeQueue {
		return l.settleMerge(tx, lease.TaskID, report)
	}
	return l.Settle(tx, lease.TaskID, lease.Attempt, report.Result)
}

// Lose ends work of which no report will come. It is charged what it had reported, and else its reservation.
func (l *Rules) Lose(tx *store.Tx, lease *taskdb.Lease, reason string, salvaged *tasks.Changes) error {
	task, err := taskdb.Get(tx, lease.TaskID)
	if err != nil {
		return err
	}
	report := attempt.Report{Result: attempt.Interrupted(reason), Passed: task.Git.Passed}
	if report.Unstarted = lease.Queue != "" && lease.Worker == ""; !report.Unstarted && lease.Holder != taskdb.MergeQueue {
		report.Changes, report.Usage = salvaged, attempt.Priced(task.Attempts[lease.Attempt-1].Usage, l.runtimes.Prices(lease.Runtime))
		report.Usage.Unknown = lease.AgentID != "" && report.Usage.USD == 0
	}
	return l.Record(tx, lease, report)
}
