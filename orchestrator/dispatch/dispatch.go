// Package dispatch decides which task runs next and on which agent, and sees each attempt through.
//
// It sleeps until a task or an agent changes, or a pause or a lease ends. It then makes a pass: one
// transaction that looks at every lease and grants new ones, whose work begins once that has committed.
// What may run is worked out from the rows each time, so a restart is no special case, and neither is
// a second daemon. An attempt runs on this machine, or goes to a worker through a Fleet. Either reports to Hear.
//
// Start at pass.run for the decisions, and at Dispatcher.begin for the life of an attempt.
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
	"github.com/claudeflow/claude-flow/internal/idle"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/logs"
)

// storeRetry is the wait before trying a store that has failed, as on a full disk.
const storeRetry = time.Second

// clockCheck bounds a wait, since timers stand still while the machine sleeps.
const clockCheck = time.Minute

// Dispatcher runs a project's tasks. Set the exported fields of a New one, then call Start.
type Dispatcher struct {
	DB       *store.DB
	Bus      *events.Bus
	Rules    *lifecycle.Rules
	Settings *config.Live
	Runtimes *runtimes.Set
	Repo     *checkout.Repo
	Topology cluster.Topology
	Site     *attempt.Site
	Logs     logs.Folder
	Log      *zap.Logger
	Metrics  *metrics.Metrics
	Idle     *idle.Timer
	// Presence is nil unless the store is shared.
	Presence *cluster.Presence

	picker picker
	vigil  vigil
	// excuse says that the last pass failed, as it does when clients cannot renew their leases either.
	excuse bool
	// missing says since when a lease's worker has had no row among the nodes, by the lease's id.
	missing map[string]time.Time
	// living ends when running attempts are no longer waited for.
	living   context.Context
	stop     context.CancelFunc
	woken    chan struct{}
	loop     sync.WaitGroup
	attempts sync.WaitGroup
	draining atomic.Bool

	mu   sync.Mutex       // guards held, and is held for the whole of a pass
	held map[string]*work // by the id of its lease
}

// New returns a Dispatcher that can be woken already.
func New() *Dispatcher { return &Dispatcher{held: map[string]*work{}, woken: make(chan struct{}, 1)} }

// Start clears up after an earlier daemon, and begins to dispatch.
func (d *Dispatcher) Start(ctx context.Context) error {
	if err := d.recover(ctx); err != nil {
		return err
	}
	d.living, d.stop = context.WithCancel(context.WithoutCancel(ctx))
	d.loop.Go(func() { d.serve(d.living) })
	return nil
}

func (d *Dispatcher) serve(ctx context.Context) {
	changed, unwatch := d.Bus.Watch("task:", "agent:", "workflow:", "system:")
	defer unwatch()
	release := func() {}
	for ctx.Err() == nil {
		settingsChanged := d.Settings.Changed()
		next, err := d.pass(ctx)
		if err != nil && ctx.Err() == nil {
			d.Log.Error("cannot dispatch tasks", zap.Error(err))
			next = d.DB.Now().Add(storeRetry)
		}
		var due <-chan time.Time
		releaseLast := release
		if release = func() {}; !next.IsZero() {
			due = time.After(min(d.DB.Until(next), clockCheck))
			release, _ = d.Idle.Hold()
		}
		releaseLast()
		select {
		case <-changed:
		case <-d.woken:
		case <-settingsChanged:
		case <-due:
		case <-ctx.Done():
		}
	}
}

// pass starts all that can start and stops all that is revoked. It returns when a timer next needs it.
func (d *Dispatcher) pass(ctx context.Context) (next time.Time, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var p pass
	var looked time.Time
	tenure := d.Presence.Tenure()
	err = d.DB.Write(ctx, func(tx *store.Tx) (err error) {
		p, looked = pass{Dispatcher: d, tx: tx, draining: d.Draining() || tenure.Err() != nil, kept: map[string]string{}, missed: map[string]time.Time{}}, time.Now()
		if d.excuse {
			err = lifecycle.Excuse(tx)
		} else if lost := d.vigil.lost(looked); lost != 0 && !d.DB.Shared() { // where time went on for the others
			err = lifecycle.Skip(tx, lost)
		}
		if err != nil {
			return err
		}
		return p.run()
	})
	if d.excuse = err != nil && d.DB.Shared(); err != nil {
		d.missing = nil // workers could not renew their rows either
		return next, err
	}
	d.missing = p.missed
	if d.vigil = (vigil{at: looked}); !p.next.IsZero() {
		d.vigil.wait = min(max(p.next.Sub(looked), time.Millisecond), clockCheck)
	}
	for id, w := range d.held {
		if _, kept := p.kept[id]; !kept {
			w.abandon(errStale)
		}
	}
	for _, l := range p.started {
		if l.lease.Queue != "" {
			d.follow(l.lease)
		} else {
			d.begin(tenure, l)
		}
	}
	for id, reason := range p.kept {
		if reason != "" {
			d.held[id].revoke(errors.New(reason))
		}
	}
	return p.next, nil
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
	for _, w := range d.held {
		n += store.Flag(w.running)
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

// Stop starts no more attempts, and lets those that are running here go on until ctx ends. The rest
// of those are interrupted, to run again later. Workers go on with theirs, and report to the next daemon.
func (d *Dispatcher) Stop(ctx context.Context) {
	d.mu.Lock()
	d.draining.Store(true)
	if n := d.running(); n > 0 && ctx.Err() == nil {
		d.Log.Info("waiting for running attempts, for up to orchestrator.shutdownTimeout", zap.Int("attempts", n))
	}
	d.mu.Unlock()
	defer context.AfterFunc(ctx, func() {
		d.stop()
		d.mu.Lock()
		defer d.mu.Unlock()
		for _, w := range d.held {
			w.abandon(errors.New("the daemon was stopped"))
		}
	})()
	d.attempts.Wait()
	d.stop()
	d.loop.Wait()
}
