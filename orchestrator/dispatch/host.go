package dispatch

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/inbox"
	"github.com/claudeflow/claude-flow/tasks/logs"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// askTimeout is how long one call of Ask or Messages waits. The attempt then asks again, so one that has crashed does not stop its task's clock for good.
const askTimeout = 45 * time.Second

// refreshTimeout is how long the merge queue waits for a forge.
const refreshTimeout = 10 * time.Second

var errLeaseLost = fault.New(fault.Conflict, "that attempt no longer holds its task's lease")

// host is the attempt.Host of the work under one lease. Each call first checks that the work still holds the lease.
type host struct {
	d       *Dispatcher
	leaseID string
	// workerID is empty for an attempt on this machine.
	workerID string
	log      *zap.Logger
}

// HostFor returns the Host that answers a worker's calls about the attempt with an id.
func (d *Dispatcher) HostFor(attemptID, workerID string) attempt.Host {
	return host{d: d, leaseID: attemptID, workerID: workerID, log: zap.NewNop()} // the worker is told of errors, and logs them
}

func (h host) Progress(ctx context.Context, progress agents.Progress) (overBudget bool, err error) {
	err = h.withLease(ctx, h.d.DB.Write, func(tx *store.Tx, lease *taskdb.Lease) (err error) {
		overBudget, err = lifecycle.RecordProgress(tx, lease, progress)
		return err
	})
	return overBudget, err
}

func (h host) AppendLog(ctx context.Context, piece logs.Piece) error {
	return h.withLease(ctx, h.d.DB.Write, func(tx *store.Tx, lease *taskdb.Lease) error {
		return logs.Append(tx, lease.TaskID, lease.Attempt, piece)
	})
}

func (h host) Blocked(ctx context.Context, reason string) error {
	return h.withLease(ctx, h.d.DB.Write, func(tx *store.Tx, lease *taskdb.Lease) error {
		return lifecycle.Block(tx, lease.TaskID, reason)
	})
}

func (h host) BeginReview(ctx context.Context) error {
	return h.withLease(ctx, h.d.DB.Write, lifecycle.BeginReview)
}

func (h host) AddSecrets(ctx context.Context, fingerprints []secret.Fingerprint) error {
	return h.withLease(ctx, h.d.DB.Write, func(tx *store.Tx, lease *taskdb.Lease) error {
		return lifecycle.AddSecrets(tx, lease.TaskID, fingerprints)
	})
}

func (h host) Offer(ctx context.Context, candidates map[string]checkout.MergeCandidate) error {
	if h.d.RefreshPullRequest != nil { // if that has just been merged or closed, this revokes the lease
		refreshing, cancel := context.WithTimeout(ctx, refreshTimeout)
		defer cancel()
		h.d.RefreshPullRequest(refreshing, taskdb.TaskOfLease(h.leaseID))
	}
	return h.withLease(ctx, h.d.DB.Write, func(tx *store.Tx, lease *taskdb.Lease) error { return lifecycle.RecordOffers(tx, lease, candidates) })
}

func (h host) Activity(ctx context.Context, window time.Duration) (activity attempt.Activity, err error) {
	err = h.withLease(ctx, h.d.DB.Read, func(tx *store.Tx, lease *taskdb.Lease) error {
		task, err := taskdb.Get(tx, lease.TaskID)
		if err != nil {
			return err
		}
		children, err := taskdb.UnfinishedChildren(tx, task.ID)
		if err != nil {
			return err
		}
		waited, err := inbox.Waited(tx, task.ID, tx.Now.Add(-window))
		activity = attempt.Activity{WaitedForPerson: waited, Idle: tx.Now.Sub(task.ActiveAt), HasUnfinishedChildren: len(children) > 0}
		return err
	})
	return activity, err
}

func (h host) Ask(ctx context.Context, q attempt.PermissionRequest) (attempt.PermissionReply, error) {
	question := lifecycle.Question{Kind: inbox.Permission, About: q.Tool, Subject: text.FirstLine(q.Tool, 200), Arguments: q.Input, Shown: q.Input}
	err := h.withLease(ctx, h.d.DB.Read, func(tx *store.Tx, lease *taskdb.Lease) error {
		agent, err := roster.Get(tx, lease.AgentID)
		if err != nil {
			return err
		}
		question.Asker, question.TaskID, question.By = lease.TaskID, lease.TaskID, agent.Name
		return nil
	})
	if err != nil {
		return attempt.PermissionReply{}, err
	}
	approval, err := h.d.Rules.AwaitAnswer(ctx, h.d.DB, h.d.Bus, question, askTimeout, func(*inbox.Row) {})
	switch {
	case err != nil || approval.Status == inbox.Allowed:
		return attempt.PermissionReply{}, h.logged(ctx, err)
	case approval.Status == inbox.Pending:
		return attempt.PermissionReply{Pending: true}, nil
	}
	return attempt.PermissionReply{Refusal: approval.Refusal()}, nil
}

func (h host) Question(ctx context.Context, question tasks.Question) error {
	return h.withLease(ctx, h.d.DB.Write, func(tx *store.Tx, lease *taskdb.Lease) error { return h.d.Rules.RecordQuestion(tx, lease, question) })
}

func (h host) Messages(ctx context.Context, query attempt.MessageQuery) (news attempt.News, err error) {
	read := func() (bool, error) {
		err := h.withLease(ctx, h.d.DB.Read, func(tx *store.Tx, lease *taskdb.Lease) error {
			task, err := taskdb.Get(tx, lease.TaskID)
			if err != nil {
				return err
			}
			child, err := taskdb.AskingChild(tx, task)
			news = attempt.News{
				Messages: task.Messages[min(max(query.After, 0), len(task.Messages)):], Fingerprints: task.Secrets.Fingerprints,
				Asked: task.Dialogue.Asked, GaveUp: task.Dialogue.GaveUp, ChildAsks: child != nil,
			}
			if err != nil || query.Wait || !task.Delegated {
				return err
			}
			children, err := taskdb.Children(tx, task.ID)
			for _, child := range children {
				news.Children = append(news.Children, describeChild(child))
			}
			return err
		})
		return !query.Wait || len(news.Messages) > 0 || news.Ending(), err
	}
	err = h.d.Bus.Await(ctx, taskdb.TaskOfLease(h.leaseID), askTimeout, read)
	return news, err
}

func (h host) Finish(ctx context.Context, outcome attempt.Outcome) error {
	return h.withLease(ctx, h.d.DB.Write, func(tx *store.Tx, lease *taskdb.Lease) error {
		if err := outcome.Validate(); err != nil {
			return err
		}
		if e := outcome.Error; e != nil && e.Kind == tasks.KindInterrupted { // a worker is told to stop, and not why
			e.Message = cmp.Or(lease.Revoked, e.Message)
		}
		return h.d.Rules.SettleLease(tx, lease, outcome)
	})
}

// withLease runs do in a transaction of DB.Read or DB.Write, unless the lease has ended or is another's.
func (h host) withLease(ctx context.Context, transact func(context.Context, func(*store.Tx) error) error, do func(*store.Tx, *taskdb.Lease) error) error {
	return h.logged(ctx, transact(ctx, func(tx *store.Tx) error {
		lease, err := taskdb.LeaseByID(tx, h.leaseID)
		if err != nil {
			return err
		}
		if lease == nil || !lease.HeldByDaemon() || lease.Leader != "" || lease.Worker != h.workerID {
			return errLeaseLost
		}
		return do(tx, lease)
	}))
}

// logged logs a failure of the store, which an attempt would only retry or ignore.
func (h host) logged(ctx context.Context, err error) error {
	if err != nil && ctx.Err() == nil && !fault.Is(err, fault.Conflict) && !fault.Is(err, fault.Invalid) {
		h.log.Error("cannot store what the attempt reports", zap.Error(err))
	}
	return err
}
