package lifecycle

import (
	"cmp"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Start begins the daemon's attempt at a queued task, under a token, here or on a queue of workers. agent is nil for a task with a command, and else one that Outlook found free.
func (l *Rules) Start(tx *store.Tx, task *taskdb.Row, agent *roster.Row, token, queue string, load *Load) (*taskdb.Lease, error) {
	lease := &taskdb.Lease{TaskID: task.ID, Attempt: len(task.Attempts) + 1}
	lease.Assume(taskdb.Daemon, l.topology.NodeID, queue)
	if agent != nil {
		f, _, err := l.fund(tx, task, agent, load)
		if err != nil {
			return nil, err
		}
		lease.Reserved, lease.Cap, lease.Pool, lease.Accounts = f.reserved, f.reserved, f.reserved, f.accounts
		if strings.EqualFold(agent.Type, "coordinator") { // a runtime's cap cannot be lowered once the children spend, so it is split now
			lease.Cap = f.reserved.Share(4)
			lease.Pool = cmp.Or(f.reserved.Minus(lease.Cap), f.reserved)
		}
	}
	if err := l.begin(tx, task, agent, lease, token); err != nil {
		return nil, err
	}
	load.add(lease)
	load.occupy(lease)
	return lease, nil
}

func (l *Rules) begin(tx *store.Tx, task *taskdb.Row, agent *roster.Row, lease *taskdb.Lease, token string) error {
	lease.TaskID, lease.ParentID, lease.Attempt = task.ID, task.ParentID, len(task.Attempts)+1
	lease.RunID, lease.Delegated = task.RunID, task.Delegated
	if agent != nil {
		lease.AgentID, lease.Runtime = agent.ID, agent.Runtime
	}
	if task.Runtime != lease.Runtime {
		task.Runtime, task.Conversation = lease.Runtime, ""
	}
	if err := l.branch(tx, task, agent); err != nil {
		return err
	}
	l.share(task)
	task.AssignedAgent, task.Message, task.Progress = lease.AgentID, "", 0
	if len(task.Checks) > 0 {
		task.LastChecks = task.Checks
	}
	task.Output, task.Error, task.Checks = nil, nil, []tasks.Check{}
	task.Attempts = append(task.Attempts, tasks.Attempt{Number: lease.Attempt, AgentID: lease.AgentID, StartedAt: tx.Now})
	if lease.Queue == "" {
		task.Attempts[lease.Attempt-1].Node = lease.Node
	}
	if err := taskdb.Move(tx, task, tasks.Assigned, tasks.Running); err != nil {
		return err
	}
	if agent != nil && agent.Status != agents.Active {
		if err := roster.Save(tx, agent, agents.Active, ""); err != nil {
			return err
		}
	}
	return lease.Grant(tx, token)
}

// Note stores what a running attempt has reported, and returns whether it has used up its reservation.
func Note(tx *store.Tx, taskID string, p agents.Progress) (spent bool, err error) {
	lease, err := taskdb.LeaseOf(tx, taskID)
	if lease == nil {
		return false, err
	}
	lease.Spent = p.Usage
	task, err := taskdb.Get(tx, taskID)
	if err := cmp.Or(err, lease.Save(tx)); err != nil {
		return false, err
	}
	task.Conversation, task.Attempts[lease.Attempt-1].Usage = cmp.Or(p.Conversation, task.Conversation), p.Usage
	if err := taskdb.Save(tx, task, ""); err != nil {
		return false, err
	}
	return usedUp(tx, lease, budget.Of(p.Usage))
}

// Block says what keeps a running attempt from handing its work on.
func Block(tx *store.Tx, taskID, reason string) error {
	task, err := taskdb.Get(tx, taskID)
	if err != nil || task.Status != tasks.Running || task.Git.Blocked == reason {
		return err
	}
	task.Git.Blocked, task.Message = reason, reason
	return taskdb.Save(tx, task, "task:blocked")
}
