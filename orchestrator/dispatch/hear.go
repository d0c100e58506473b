package dispatch

import (
	"cmp"
	"context"
	"time"

	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/inbox"
	"github.com/claudeflow/claude-flow/tasks/logs"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// askTime is how long one question waits. It is then put again, so that a crash does not stop the task's clock for good.
const askTime = 45 * time.Second

var errStale = fault.New(fault.Conflict, "that attempt no longer holds its task's lease")

// leaseFor returns the lease that has an id, unless a worker other than the one named has it.
func leaseFor(tx *store.Tx, id, worker string) (*taskdb.Lease, error) {
	lease, err := taskdb.LeaseByID(tx, id)
	if lease == nil || !lease.Ours() || lease.Worker != worker {
		return nil, cmp.Or(err, errStale)
	}
	return lease, nil
}

// Hear answers the attempt that holds the lease with an id. worker is empty for one that runs here. Nothing that any other says counts.
func (d *Dispatcher) Hear(ctx context.Context, id, worker string, u attempt.Update) (reply attempt.Reply, err error) {
	if u.Question != nil {
		return d.ask(ctx, id, worker, *u.Question)
	}
	transact := d.DB.Write
	if u.Progress == nil && u.Log == nil && u.Report == nil && u.Blocked == "" {
		transact = d.DB.Read
	}
	err = transact(ctx, func(tx *store.Tx) error {
		lease, err := leaseFor(tx, id, worker)
		switch {
		case err != nil:
		case u.Progress != nil:
			reply.Spent, err = lifecycle.Note(tx, lease.TaskID, *u.Progress)
		case u.Blocked != "":
			err = lifecycle.Block(tx, lease.TaskID, u.Blocked)
		case u.Log != nil:
			err = logs.Append(tx, lease.TaskID, lease.Attempt, *u.Log)
		case u.Report != nil && !u.Report.NamesCommits():
			err = fault.New(fault.Invalid, "the report has something other than a commit's id where one belongs")
		case u.Report != nil:
			if e := u.Report.Error; e != nil && e.Kind == tasks.KindInterrupted { // a worker is told to stop, and not why
				e.Message = cmp.Or(lease.Revoked, e.Message)
			}
			err = d.Rules.Record(tx, lease, *u.Report)
		default:
			reply, err = lookBack(tx, lease.TaskID, u.Stretch)
		}
		return err
	})
	return reply, err
}

// lookBack tells an attempt what its own clocks cannot see: its waits for a person, its calls of tools, and its children.
func lookBack(tx *store.Tx, taskID string, stretch time.Duration) (attempt.Reply, error) {
	task, err := taskdb.Get(tx, taskID)
	if err != nil {
		return attempt.Reply{}, err
	}
	children, err := taskdb.UnfinishedChildren(tx, taskID)
	waited, waitedErr := inbox.Waited(tx, taskID, tx.Now.Add(-stretch))
	return attempt.Reply{Waited: waited, Quiet: tx.Now.Sub(task.ActiveAt), Delegating: len(children) > 0}, cmp.Or(err, waitedErr)
}

func (d *Dispatcher) ask(ctx context.Context, id, worker string, q attempt.Question) (attempt.Reply, error) {
	question, err := store.View(ctx, d.DB, func(tx *store.Tx) (lifecycle.Question, error) {
		var agent *roster.Row
		lease, err := leaseFor(tx, id, worker)
		if err == nil {
			agent, err = roster.Get(tx, lease.AgentID)
		}
		if err != nil {
			return lifecycle.Question{}, err
		}
		return lifecycle.Question{
			Kind: inbox.Permission, Asker: lease.TaskID, About: q.Tool, By: agent.Name, Subject: text.Line(q.Tool, 200), Arguments: q.Input, TaskID: lease.TaskID,
		}, nil
	})
	if err != nil {
		return attempt.Reply{}, err
	}
	switch r, err := d.Rules.Await(ctx, d.DB, d.Bus, question, askTime, func(*inbox.Row) {}); {
	case err != nil || r.Status == inbox.Allowed:
		return attempt.Reply{}, err
	case r.Status == inbox.Pending:
		return attempt.Reply{Pending: true}, nil
	default:
		return attempt.Reply{Refusal: r.Refusal()}, nil
	}
}
