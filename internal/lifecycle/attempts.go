package lifecycle

import (
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/attempt"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/workflows"
)

const (
	// maxInterruptions stops a task that brings the daemon down from doing so for ever.
	maxInterruptions = 5
	maxPause         = 5 * time.Minute
)

// Start begins an attempt at a queued task, under a token. agent is nil for a task with a command.
func (l *Rules) Start(tx *store.Tx, task *tasks.Row, agent *agents.Row, token string) (*tasks.Lease, error) {
	lease := &tasks.Lease{TaskID: task.ID, Attempt: len(task.Attempts) + 1}
	if agent != nil {
		lease.AgentID, lease.Runtime = agent.ID, agent.Runtime
	}
	task.AssignedAgent, task.Message = lease.AgentID, ""
	if len(task.Checks) > 0 {
		task.LastChecks = task.Checks
	}
	task.Output, task.Error, task.Checks = nil, nil, []tasks.Check{}
	task.Attempts = append(task.Attempts, tasks.Attempt{Number: lease.Attempt, AgentID: lease.AgentID, StartedAt: tx.Now})
	for _, status := range []tasks.Status{tasks.Assigned, tasks.Running} {
		if err := tasks.Move(tx, task, status); err != nil {
			return nil, err
		}
	}
	if agent != nil && agent.Status != agents.Active {
		if err := agents.Save(tx, agent, agents.Active, ""); err != nil {
			return nil, err
		}
	}
	return lease, lease.Grant(tx, token)
}

// Settle records how an attempt went, once its processes are gone, and decides
// what follows. A report for any attempt but the one that holds the lease changes nothing.
func (l *Rules) Settle(tx *store.Tx, taskID string, number int, result attempt.Result) error {
	lease, err := tasks.LeaseOf(tx, taskID)
	if lease == nil || lease.Attempt != number {
		return err
	}
	task, err := tasks.Get(tx, taskID)
	if err != nil {
		return err
	}
	if err := lease.Release(tx); err != nil {
		return err
	}
	record := &task.Attempts[number-1]
	record.EndedAt, record.Error, record.Usage, record.Outcome = tx.Now, result.Error, result.Usage, outcome(result)
	task.Output, task.Checks = result.Output, append([]tasks.Check{}, result.Checks...)
	task.Usage = task.Usage.Plus(result.Usage)
	if err := charge(tx, task, result.Usage); err != nil {
		return err
	}
	if task.Status == tasks.Cancelled {
		record.Outcome, record.Error = "cancelled", nil
		err = tasks.Save(tx, task, "task:stopped")
	} else {
		err = l.conclude(tx, task, result)
	}
	if err != nil || lease.AgentID == "" {
		return err
	}
	return relieve(tx, lease.AgentID, result)
}

func outcome(result attempt.Result) string {
	switch {
	case result.Error == nil:
		return "completed"
	case result.Error.Kind == tasks.KindInterrupted:
		return "interrupted"
	}
	return "failed"
}

func (l *Rules) conclude(tx *store.Tx, task *tasks.Row, result attempt.Result) error {
	task.Error = result.Error
	end, again := tasks.Failed, false
	switch {
	case result.Error == nil:
		end, task.Verified, task.LastChecks = tasks.Completed, len(result.Checks) > 0, nil
	case result.Error.Kind == tasks.KindInterrupted:
		task.Interruptions++
		again, task.ReadyAt = !task.FailOnInterrupt && task.Interruptions <= maxInterruptions, tx.Now
	default:
		task.Failures++
		again, task.ReadyAt = result.Error.Kind != tasks.KindAuth && task.Failures < task.MaxAttempts, tx.Now.Add(l.pause(task.Failures))
	}
	if again {
		task.AssignedAgent = task.Lane.AgentID
		return tasks.Move(tx, task, tasks.Pending)
	}
	if err := tasks.Move(tx, task, end); err != nil {
		return err
	}
	return l.propagate(tx, task)
}

// pause doubles coordination.retryDelay with each failure.
func (l *Rules) pause(failures int) time.Duration {
	pause := l.Settings.Get().Coordination.RetryDelay.Std()
	for ; failures > 1 && pause < maxPause; failures-- {
		pause = min(2*pause, maxPause)
	}
	return pause
}

func charge(tx *store.Tx, task *tasks.Row, usage tasks.Usage) error {
	if err := tasks.Spend(tx, usage); err != nil || task.RunID == "" || usage == (tasks.Usage{}) {
		return err
	}
	run, err := workflows.Get(tx, task.RunID)
	if err != nil {
		return err
	}
	run.Usage = run.Usage.Plus(usage)
	return workflows.Save(tx, run, run.Status)
}

// relieve charges an agent for an attempt, and makes it idle if that was its last.
func relieve(tx *store.Tx, agentID string, result attempt.Result) error {
	agent, err := agents.Get(tx, agentID)
	if err != nil {
		return err
	}
	leases, err := tasks.Leases(tx)
	if err != nil {
		return err
	}
	if e := result.Error; e != nil && (e.Kind == tasks.KindRuntime || e.Kind == tasks.KindAuth) {
		if err := agents.Announce(tx, agent, "agent:error", e.Message); err != nil {
			return err
		}
	}
	status := agent.Status
	if status == agents.Active && !slices.ContainsFunc(leases, func(l *tasks.Lease) bool { return l.AgentID == agentID }) {
		status = agents.Idle
	}
	agent.Usage = agent.Usage.Plus(result.Usage)
	return agents.Save(tx, agent, status, "")
}
