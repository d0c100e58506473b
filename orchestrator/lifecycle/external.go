package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/placement"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Claim starts an external agent on the first task that it may take. It returns no lease if there is none, or the agent is at its limit.
func (l *Rules) Claim(tx *store.Tx, agent *roster.Row, leaseTime time.Duration, token string) (*taskdb.Row, *taskdb.Lease, error) {
	if runByDaemon(agent) {
		return nil, nil, fault.New(fault.Invalid, "the daemon itself runs the tasks of %s; to claim tasks, spawn an agent with the runtime external", agent.Name)
	} else if agent.Status == agents.Terminated {
		return nil, nil, fault.New(fault.Conflict, "the agent %s is terminated; spawn another", agent.Name)
	}
	load, err := l.ReadLoad(tx)
	if err != nil || load.ByAgent[agent.ID] >= agent.MaxConcurrentTasks {
		return nil, nil, err
	}
	heads, err := taskdb.Heads(tx)
	if err != nil {
		return nil, nil, err
	}
	slices.SortFunc(heads, taskdb.Head.Compare)
	for _, head := range heads {
		if may, err := l.mayTake(tx, agent, head.Lane); err != nil {
			return nil, nil, err
		} else if !may || load.RunIsFull(head.Lane) {
			continue
		}
		task, err := taskdb.Get(tx, head.TaskID)
		if err != nil {
			return nil, nil, err
		}
		lease := &taskdb.Lease{Holder: taskdb.Client, Duration: leaseTime, ExpiresAt: tx.Now.Add(min(leaseTime, task.Timeout))}
		task.Dialogue.Heard = len(task.Messages) // they are in the task that it is given
		return task, lease, l.beginAttempt(tx, task, agent, lease, token)
	}
	return nil, nil, nil
}

func (l *Rules) mayTake(tx *store.Tx, agent *roster.Row, lane taskdb.Lane) (bool, error) {
	if lane.Command || agent.Lacks(lane) != "" {
		return false, nil
	} else if lane.AgentID == "" && lane.RunID == "" {
		return agent.RunID == "", nil
	}
	eligible, err := roster.Eligible(tx, lane, l.DefaultRuntime)
	return slices.ContainsFunc(eligible, func(a *roster.Row) bool { return a.ID == agent.ID }), err
}

// ClientLease returns the lease that a client's token stands for, and refuses one that no longer does.
func ClientLease(tx *store.Tx, task *taskdb.Row, token string) (*taskdb.Lease, error) {
	lease, err := taskdb.LeaseByToken(tx, token)
	if err == nil && (lease == nil || lease.TaskID != task.ID || lease.Holder != taskdb.Client) {
		return nil, fault.New(fault.Conflict, "that leaseToken does not hold %s, which is %s: the lease has expired, ended or been revoked; stop work on it and claim again", task.ID, task.Status)
	}
	return lease, err
}

// deadline returns when the task's latest attempt runs out of time.
func deadline(task *taskdb.Row, lease *taskdb.Lease) time.Time {
	return task.Attempts[len(task.Attempts)-1].StartedAt.Add(task.Timeout + lease.PausedFor)
}

// Renew extends a client's lease, though not past the task's timeout.
func Renew(tx *store.Tx, task *taskdb.Row, lease *taskdb.Lease) error {
	lease.ExpiresAt = tx.Now.Add(min(lease.Duration, deadline(task, lease).Sub(tx.Now)))
	return lease.Save(tx)
}

// ReportResult takes an external agent's report. Unless that is of a failure, the daemon goes on to run the task's checks.
func (l *Rules) ReportResult(tx *store.Tx, task *taskdb.Row, lease *taskdb.Lease, output *tasks.Output, failure string) error {
	outcome := attempt.Outcome{Kind: attempt.Succeeded, Output: output, Usage: tasks.Usage{Unknown: true}}
	if failure != "" {
		output.StatusCode = 1
		outcome.Kind, outcome.Error = attempt.Failed, &tasks.Error{Kind: tasks.KindExit, Message: failure}
	} else if len(task.Verify)+len(task.Step.Required) > 0 && !task.HasUnread() {
		lease.Holder, lease.Answer, lease.ExpiresAt = taskdb.Answered, output, time.Time{}
		if err := lease.Save(tx); err != nil {
			return err
		}
		return taskdb.Save(tx, task, "task:progress")
	}
	return l.Settle(tx, task.ID, lease.Attempt, outcome)
}

// StartChecks gives the daemon the lease of an external agent that has answered, so that it can run the checks.
func (l *Rules) StartChecks(tx *store.Tx, lease *taskdb.Lease, token string, load *placement.Load) error {
	lease.TakeOver(taskdb.Daemon, l.topology.NodeID, "")
	load.Total++
	return lease.Grant(tx, token)
}

// SettleExpired ends the attempt of an external agent whose lease has expired or been revoked.
func (l *Rules) SettleExpired(tx *store.Tx, lease *taskdb.Lease) error {
	task, err := taskdb.Get(tx, lease.TaskID)
	if err != nil {
		return err
	}
	outcome := attempt.InterruptedBy(cmp.Or(lease.Revoked, "its agent let the lease expire"))
	if lease.Revoked == "" && !lease.ExpiresAt.Before(deadline(task, lease)) {
		outcome = attempt.EndedBy(attempt.TimeoutError(task.Timeout))
	}
	outcome.Usage.Unknown = true
	return l.Settle(tx, lease.TaskID, lease.Attempt, outcome)
}
