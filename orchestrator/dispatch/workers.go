package dispatch

import (
	"cmp"
	"context"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// QueuePrefix returns what the names of the project's queues begin with, so that several projects can use one namespace. It is chosen once.
func QueuePrefix(tx *store.Tx) (string, error) {
	counters, err := store.Counters(tx, "fleet.")
	id := counters["id"]
	if id == 0 && err == nil {
		id = rand.Int64N(1<<50) + 1
		err = store.AddToCounter(tx, "fleet.id", id)
	}
	return "claude-flow-" + strconv.FormatInt(id, 36), fault.Wrap(err, "cannot name the project's queues")
}

func (d *Dispatcher) leaseTime() time.Duration { return d.Settings.Get().Coordination.LeaseTime.Std() }

// runOnWorker sends the work under a lease to the fleet, and follows it in the background. The caller holds d.mu.
func (d *Dispatcher) runOnWorker(lease *taskdb.Lease) {
	ctx, abandon := context.WithCancelCause(d.ctx)
	revoked, revoke := context.WithCancelCause(context.Background())
	d.active[lease.ID] = &activeWork{revoke: revoke, abandon: abandon}
	release, _ := d.Idle.Hold()
	d.loop.Go(func() {
		defer release()
		defer d.removeActive(lease) // if the lease is still there, the next pass follows it again
		defer abandon(nil)
		defer revoke(nil)
		d.Topology.Fleet.Run(ctx, revoked, lease.ID, lease.Queue, d.leaseTime())
		if ctx.Err() != nil {
			return
		}
		if err := d.DB.Write(ctx, func(tx *store.Tx) error { return d.endIfUnreported(tx, lease.ID) }); err != nil && ctx.Err() == nil {
			d.Log.Error("cannot end the lease of a worker", zap.String("task", lease.TaskID), zap.Error(err))
			<-time.After(storeRetryDelay)
		}
	})
}

// endIfUnreported ends a lease whose work is over, unless the worker's report has ended it.
func (d *Dispatcher) endIfUnreported(tx *store.Tx, leaseID string) error {
	lease, err := taskdb.LeaseByID(tx, leaseID)
	if lease == nil {
		return err
	}
	reason := cmp.Or(lease.Revoked, "its worker stopped answering")
	if lease.Worker == "" {
		reason = "no worker took it in time; it is sent again"
	}
	return d.Rules.SettleLost(tx, lease, reason, nil)
}

// JoinWorker keeps a worker among the nodes for another coordination.leaseTime, and sets its queue.
func (d *Dispatcher) JoinWorker(ctx context.Context, worker *cluster.Node) error {
	worker.Kind = cluster.Worker
	worker.Queue = strings.Join(append([]string{"commands"}, worker.Runtimes...), "+")
	return d.DB.Write(ctx, func(tx *store.Tx) error { return cluster.Join(tx, worker, d.leaseTime()) })
}

// Take gives a worker the request of the attempt with an id. No other worker can have it after that.
func (d *Dispatcher) Take(ctx context.Context, attemptID, workerID string) (attempt.Request, error) {
	request, err := store.Update(ctx, d.DB, func(tx *store.Tx) (none attempt.Request, err error) {
		lease, err := taskdb.LeaseByID(tx, attemptID)
		if err != nil {
			return none, err
		}
		if lease == nil || lease.Queue == "" || lease.Leader != "" || lease.Revoked != "" || lease.Worker != "" && lease.Worker != workerID {
			return none, errLeaseLost
		}
		task, err := taskdb.Get(tx, lease.TaskID)
		if err != nil {
			return none, err
		}
		lease.Worker = workerID
		if lease.Holder == taskdb.Daemon {
			task.Attempts[lease.Attempt-1].Node = workerID
		}
		token := auth.NewToken(auth.AttemptPrefix)
		if err := lease.Grant(tx, token); err != nil {
			return none, err
		}
		if err := taskdb.Save(tx, task, "task:progress"); err != nil {
			return none, err
		}
		return d.newRequest(tx, task, lease, token)
	})
	if err != nil {
		return request, fault.Wrap(err, "cannot give %s to a worker", attemptID)
	}
	d.addNotes(ctx, &request)
	return request, nil
}
