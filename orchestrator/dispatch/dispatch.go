// Package dispatch decides which task runs next and on which agent, and runs each attempt to its end.
//
// It sleeps until a task or an agent changes, or a pause or a lease ends. It then makes a pass: one
// transaction that looks at every lease and grants new ones, whose work starts once that has committed.
// What may run is worked out from the rows each time, so a restart is no special case, and neither is
// a second daemon. An attempt runs on this machine or on a worker, and reports to a host either way.
//
// Start at pass.run for the decisions, and at Dispatcher.runHere for the life of an attempt.
package dispatch

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/idle"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks/attempt"
)

// storeRetryDelay is the wait before trying a store that has failed, as on a full disk.
const storeRetryDelay = time.Second

// maxWait bounds the wait for a timer, since timers stand still while the machine sleeps.
const maxWait = time.Minute

// Dispatcher runs a project's tasks. Set the exported fields of a New one, then call Start.
type Dispatcher struct {
	DB       *store.DB
	Bus      *events.Bus
	Rules    *lifecycle.Rules
	Settings *config.Live
	Runtimes *runtimes.Set
	Topology cluster.Topology
	Runner   *attempt.Runner
	Log      *zap.Logger
	Metrics  *metrics.Metrics
	Idle     *idle.Timer
	// Presence is nil unless the store is shared.
	Presence *cluster.Presence
	// RefreshPullRequest, if it is set, asks the forge about a task's open pull request now.
	RefreshPullRequest func(ctx context.Context, taskID string)

	picker picker
	clock  clockReading
	idle   idleness
	// storeWasDown says that the last pass on a shared store failed, so clients could not renew their leases either.
	storeWasDown bool
	// workerMissingSince says since when a lease's worker has had no row among the nodes, by the lease's id.
	workerMissingSince map[string]time.Time
	// ctx ends when running attempts are no longer waited for.
	ctx      context.Context
	cancel   context.CancelFunc
	woken    chan struct{}
	loop     sync.WaitGroup
	attempts sync.WaitGroup
	draining atomic.Bool

	mu     sync.Mutex             // guards active, and is held for the whole of a pass
	active map[string]*activeWork // by the id of its lease
}

// New returns a Dispatcher that can be woken already.
func New() *Dispatcher {
	return &Dispatcher{active: map[string]*activeWork{}, woken: make(chan struct{}, 1)}
}

// Start cleans up after an earlier daemon, and begins to dispatch.
func (d *Dispatcher) Start(ctx context.Context) error {
	if err := d.recoverFromCrash(ctx); err != nil {
		return fault.Wrap(err, "cannot recover the tasks that the last daemon was running")
	}
	d.ctx, d.cancel = context.WithCancel(context.WithoutCancel(ctx))
	d.loop.Go(func() { d.serve(d.ctx) })
	return nil
}

func (d *Dispatcher) serve(ctx context.Context) {
	changed, unwatch := d.Bus.Watch("task:", "agent:", "workflow:", "system:", "approval:requested")
	defer unwatch()
	hold := idle.Holder{Timer: d.Idle}
	for ctx.Err() == nil {
		hold.Set(true) // until the pass has found whether there is work
		settingsChanged := d.Settings.Changed()
		next, err := d.dispatch(ctx)
		if err != nil && ctx.Err() == nil {
			d.Log.Error("cannot dispatch tasks", zap.Error(err))
			next = d.DB.Now().Add(storeRetryDelay)
		}
		hold.Set(!next.IsZero())
		var due <-chan time.Time
		if !next.IsZero() {
			due = time.After(min(d.DB.Until(next), maxWait))
		}
		select {
		case <-changed:
		case <-d.woken:
		case <-settingsChanged:
		case <-due:
		case <-ctx.Done():
		}
	}
}

// dispatch makes one pass, and then starts and stops work as the pass decided. It returns when a timer next needs a pass.
func (d *Dispatcher) dispatch(ctx context.Context) (next time.Time, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var p *pass
	var now time.Time
	leaseCtx := d.Presence.LeaseContext()
	err = d.DB.Write(ctx, func(tx *store.Tx) error {
		p, now = newPass(d, tx, d.Draining() || leaseCtx.Err() != nil || d.Settings.Get().Held != nil), time.Now()
		if err := d.makeUpForLostTime(tx, now); err != nil {
			return err
		}
		return p.run()
	})
	d.storeWasDown = err != nil && d.DB.Shared()
	if err != nil {
		d.workerMissingSince = nil // workers could not renew their rows either
		return next, err
	}
	d.workerMissingSince, d.idle = p.stillMissing, p.nextIdle
	d.clock = clockReading{at: now}
	if !p.next.IsZero() {
		d.clock.wait = min(max(p.next.Sub(now), time.Millisecond), maxWait)
	}

	for id, work := range d.active {
		if _, kept := p.kept[id]; !kept {
			work.abandon(errLeaseLost)
		}
	}
	for _, g := range p.granted {
		if g.lease.Queue != "" {
			d.runOnWorker(g.lease)
		} else {
			d.runHere(leaseCtx, g)
		}
	}
	for id, revoked := range p.kept {
		if revoked != "" {
			d.active[id].revoke(errors.New(revoked))
		}
	}
	return p.next, nil
}

// makeUpForLostTime keeps leases and runs from expiring because the store was down, the machine slept or the clock was set.
func (d *Dispatcher) makeUpForLostTime(tx *store.Tx, now time.Time) error {
	if d.storeWasDown {
		return lifecycle.RenewClientLeases(tx)
	}
	if jump := d.clock.jumpUntil(now); jump != 0 && !d.DB.Shared() { // with a shared store, time went on for the other daemons
		return lifecycle.AdjustForClockJump(tx, jump)
	}
	return nil
}

// Wake asks for a pass after a change that has no event.
func (d *Dispatcher) Wake() {
	select {
	case d.woken <- struct{}{}:
	default:
	}
}

// Draining reports whether the dispatcher starts no more attempts.
func (d *Dispatcher) Draining() bool { return d.draining.Load() }

// running counts the attempts on this machine. The caller holds d.mu.
func (d *Dispatcher) running() (n int) {
	for _, work := range d.active {
		if work.running {
			n++
		}
	}
	return n
}

// DrainIfIdle starts no more attempts, provided that none is running here. It returns how many are.
func (d *Dispatcher) DrainIfIdle() (running int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if running = d.running(); running == 0 {
		d.draining.Store(true)
	}
	return running
}

// Stop starts no more attempts, and lets those that are running here go on until ctx ends. Any that are left
// are interrupted, to run again later. Workers go on with theirs, and report to the next daemon.
func (d *Dispatcher) Stop(ctx context.Context) {
	d.mu.Lock()
	d.draining.Store(true)
	if n := d.running(); n > 0 && ctx.Err() == nil {
		d.Log.Info("waiting for running attempts, for up to orchestrator.shutdownTimeout", zap.Int("attempts", n))
	}
	d.mu.Unlock()
	defer context.AfterFunc(ctx, func() {
		d.cancel()
		d.mu.Lock()
		defer d.mu.Unlock()
		for _, work := range d.active {
			work.abandon(errors.New("the daemon was stopped"))
		}
	})()
	d.attempts.Wait()
	d.cancel()
	d.loop.Wait()
}
