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
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Prefix returns what the project's queues begin with, so that several projects can use one namespace. It is chosen once.
func Prefix(tx *store.Tx) (string, error) {
	counters, err := store.Counters(tx, "fleet.")
	id := counters["id"]
	if id == 0 && err == nil {
		id = rand.Int64N(1<<50) + 1
		err = store.Count(tx, "fleet.id", id)
	}
	return "claude-flow-" + strconv.FormatInt(id, 36), err
}

// follow sees work that is a worker's through, in the background. The caller holds d.mu.
func (d *Dispatcher) follow(lease *taskdb.Lease) {
	ctx, abandon := context.WithCancelCause(d.living)
	revoked, revoke := context.WithCancelCause(context.Background())
	d.held[lease.ID] = &work{revoke: revoke, abandon: abandon}
	release, _ := d.Idle.Hold()
	d.loop.Go(func() {
		defer release()
		defer d.forget(lease) // if the lease is still there, the next pass follows it again
		defer abandon(nil)
		defer revoke(nil)
		if d.Topology.Fleet.Run(ctx, revoked, lease.ID, lease.Queue, d.Settings.Get().Coordination.LeaseTime.Std()); ctx.Err() != nil {
			return
		}
		if err := d.DB.Write(ctx, func(tx *store.Tx) error { return d.unreported(tx, lease.ID) }); err != nil && ctx.Err() == nil {
			d.Log.Error("cannot end the lease of a worker", zap.String("task", lease.TaskID), zap.Error(err))
			<-time.After(storeRetry)
		}
	})
}

// unreported ends a lease whose work is over, unless its report has.
func (d *Dispatcher) unreported(tx *store.Tx, id string) error {
	lease, err := taskdb.LeaseByID(tx, id)
	if lease == nil {
		return err
	} else if lease.Worker == "" {
		return d.Rules.Lose(tx, lease, "no worker took it in time; it is sent again", nil)
	}
	return d.Rules.Lose(tx, lease, cmp.Or(lease.Revoked, "its worker stopped answering"), nil)
}

// Enlist keeps a worker among the nodes for another term, and sets its queue.
func (d *Dispatcher) Enlist(ctx context.Context, worker *cluster.Node) error {
	worker.Kind, worker.Queue = cluster.Worker, strings.Join(append([]string{"commands"}, worker.Runtimes...), "+")
	return d.DB.Write(ctx, func(tx *store.Tx) error {
		return cluster.Join(tx, worker, d.Settings.Get().Coordination.LeaseTime.Std())
	})
}

// Take gives a worker the order of the work that has an id. No other can have it after that.
func (d *Dispatcher) Take(ctx context.Context, id, worker string) (attempt.Order, error) {
	o, err := store.Update(ctx, d.DB, func(tx *store.Tx) (attempt.Order, error) {
		lease, err := taskdb.LeaseByID(tx, id)
		if lease == nil || lease.Queue == "" || lease.Revoked != "" || cmp.Or(lease.Worker, worker) != worker {
			return attempt.Order{}, cmp.Or(err, errStale)
		}
		task, err := taskdb.Get(tx, lease.TaskID)
		if err != nil {
			return attempt.Order{}, err
		}
		if lease.Worker = worker; lease.Holder == taskdb.Daemon {
			task.Attempts[lease.Attempt-1].Node = worker
		}
		token := auth.NewToken(auth.AttemptPrefix)
		if err := cmp.Or(lease.Grant(tx, token), taskdb.Save(tx, task, "task:progress")); err != nil {
			return attempt.Order{}, err
		}
		return d.order(tx, task, lease, token)
	})
	if err == nil {
		d.addNotes(ctx, &o)
	}
	return o, err
}
