package lifecycle

import (
	"cmp"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/placement"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Start begins the daemon's attempt at a queued task: it reserves the budget, takes the lease under a token, and makes the task running.
// queue is empty unless a worker is to make the attempt. agent is nil for a task with a command, and else one that load found free.
func (l *Rules) Start(tx *store.Tx, task *taskdb.Row, agent *roster.Row, token, queue string, load *placement.Load) (*taskdb.Lease, error) {
	lease := &taskdb.Lease{TaskID: task.ID, Attempt: len(task.Attempts) + 1}
	lease.TakeOver(taskdb.Daemon, l.topology.NodeID, queue)
	if agent != nil {
		reservation, _, err := load.Reserve(tx, task, agent)
		if err != nil {
			return nil, err
		}
		reserved := reservation.Amount
		lease.Runtime = load.RuntimeOf(tx, agent)
		lease.Silent = l.runtimes.Silent(lease.Runtime)
		lease.Reserved, lease.Cap, lease.Pool, lease.Accounts = reserved, reserved, reserved, reservation.Accounts
		if strings.EqualFold(agent.Type, "coordinator") { // a runtime's cap cannot be lowered once the children spend, so it is split now
			lease.Cap = reserved.Share(4)
			lease.Pool = cmp.Or(reserved.Minus(lease.Cap), reserved)
		}
	}
	if err := l.beginAttempt(tx, task, agent, lease, token); err != nil {
		return nil, err
	}
	load.Add(lease)
	return lease, nil
}

func (l *Rules) beginAttempt(tx *store.Tx, task *taskdb.Row, agent *roster.Row, lease *taskdb.Lease, token string) error {
	lease.TaskID, lease.ParentID, lease.Attempt = task.ID, task.ParentID, len(task.Attempts)+1
	lease.RunID, lease.Delegated = task.RunID, task.Delegated
	if agent != nil {
		lease.AgentID, lease.Runtime = agent.ID, cmp.Or(lease.Runtime, agent.Runtime)
	}
	recheck := task.Judging.Recheck
	if task.Git.ByHand && !recheck { // what the person reviewed is about to change
		task.Git.Merge = false
	}
	if task.Runtime != lease.Runtime && !recheck {
		task.Runtime, task.Conversation = lease.Runtime, ""
	}
	if err := l.assignBranch(tx, task, agent); err != nil {
		return err
	}
	l.adoptSharedRemote(task)
	l.usePresentChecks(task)
	if task.Git.Branch == "" { // there is no change for a reviewer to read
		task.Review = ""
	} else if len(task.Dependencies) > 0 {
		dependency, err := taskdb.UnsettledDependency(tx, task.ID)
		if err != nil {
			return err
		}
		if task.Judging.BuiltOnHeld && dependency == nil { // its dependencies had not completed when it took over their work
			earlier, err := taskdb.DependenciesWithWork(tx, task.ID)
			if err == nil {
				err = dismissReview(tx, earlier)
			}
			if err != nil {
				return err
			}
		}
		task.Judging.BuiltOnHeld = dependency != nil
	}
	task.AssignedAgent, task.Message, task.Progress = lease.AgentID, "", 0
	task.Dialogue = taskdb.Dialogue{Heard: task.Dialogue.Heard, Recap: task.Dialogue.Recap}
	record := tasks.Attempt{Number: lease.Attempt, Recheck: recheck, StartedAt: tx.Now}
	if len(task.Checks) > 0 {
		task.LastChecks = task.Checks
	}
	if task.Error, task.Checks = nil, []tasks.Check{}; recheck { // its checks get the folder and the variables of the agent that did the work
		task.AssignedAgent = lastWorker(task)
	} else {
		task.Output, record.Runtime = nil, lease.Runtime
	}
	if record.AgentID = task.AssignedAgent; lease.Queue == "" {
		record.Node = lease.Node
	}
	task.Attempts = append(task.Attempts, record)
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

// lastWorker returns the agent that last did a task's work, or that of its chosen try.
func lastWorker(task *taskdb.Row) string {
	for _, earlier := range slices.Backward(task.Attempts) {
		if !earlier.Recheck {
			return earlier.AgentID
		}
	}
	return task.Choice.AgentID
}

// RecordProgress stores what a running attempt has reported, and returns whether the attempt has spent its reservation.
func RecordProgress(tx *store.Tx, lease *taskdb.Lease, p agents.Progress) (overBudget bool, err error) {
	lease.Spent = p.Usage
	if lease.Cost, err = estimate(tx, lease.Runtime, p.Usage); err != nil {
		return false, err
	}
	if err := lease.Save(tx); err != nil {
		return false, err
	}
	task, err := taskdb.Get(tx, lease.TaskID)
	if err != nil {
		return false, err
	}
	task.Conversation = cmp.Or(p.Conversation, task.Conversation)
	task.Attempts[lease.Attempt-1].Usage = p.Usage
	if err := taskdb.Save(tx, task, ""); err != nil {
		return false, err
	}
	return reservationSpent(tx, lease, lease.Cost)
}

// Block records why a running attempt cannot publish its work.
func Block(tx *store.Tx, taskID, reason string) error {
	task, err := taskdb.Get(tx, taskID)
	if err != nil || task.Status != tasks.Running || task.Git.Blocked == reason {
		return err
	}
	task.Git.Blocked, task.Message = reason, reason
	return taskdb.Save(tx, task, "task:blocked")
}
