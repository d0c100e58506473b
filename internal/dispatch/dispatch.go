// Package dispatch decides which task runs next and on which agent, and sees each attempt through.
//
// It sleeps until a task or an agent changes, or a pause or a lease ends.
// What may run is worked out from the rows each time, so a restart is no special case.
package dispatch

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/idle"
	"github.com/claudeflow/claude-flow/internal/lifecycle"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/tasklog"
)

// storeRetry is the wait before trying a store that has failed, as on a full disk.
const storeRetry = time.Second

// clockCheck bounds a wait, since timers stand still while the machine sleeps.
const clockCheck = time.Minute

// Dispatcher runs a project's tasks. Set its exported fields, then call Start.
type Dispatcher struct {
	DB      *store.DB
	Bus     *events.Bus
	Rules   *lifecycle.Rules
	Project project.Project
	Logs    tasklog.Folder
	Log     *zap.Logger
	Metrics *metrics.Metrics
	Idle    *idle.Timer
	// Environ is the daemon's environment, and URL the listener that attempts call.
	Environ []string
	URL     string

	picker   picker
	vigil    vigil
	stop     context.CancelFunc
	stopping <-chan struct{}
	settled  chan struct{}
	loop     sync.WaitGroup
	attempts sync.WaitGroup

	mu       sync.Mutex // guards the fields below, and is held for the whole of a pass
	draining bool
	running  map[string]context.CancelCauseFunc // by task
}

// Start clears up after an earlier daemon, and begins to dispatch.
func (d *Dispatcher) Start(ctx context.Context) error {
	if err := d.recover(ctx); err != nil {
		return err
	}
	d.running, d.settled = map[string]context.CancelCauseFunc{}, make(chan struct{}, 1)
	ctx, d.stop = context.WithCancel(context.WithoutCancel(ctx))
	d.stopping = ctx.Done()
	d.loop.Go(func() { d.serve(ctx) })
	return nil
}

func (d *Dispatcher) serve(ctx context.Context) {
	changed, unwatch := d.Bus.Watch("task:", "agent:", "workflow:")
	defer unwatch()
	release := func() {}
	for ctx.Err() == nil {
		settingsChanged := d.Rules.Settings.Changed()
		next, err := d.pass(ctx)
		if err != nil && ctx.Err() == nil {
			d.Log.Error("cannot dispatch tasks", zap.Error(err))
			next = time.Now().Add(storeRetry)
		}
		var due <-chan time.Time
		releaseLast := release
		if release = func() {}; !next.IsZero() {
			due = time.After(min(time.Until(next), clockCheck))
			release, _ = d.Idle.Hold()
		}
		releaseLast()
		select {
		case <-changed:
		case <-d.settled:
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
	err = d.DB.Write(ctx, func(tx *store.Tx) error {
		p, looked = pass{Dispatcher: d, tx: tx}, time.Now()
		if lost := d.vigil.lost(looked); lost != 0 {
			if err := lifecycle.Skip(tx, lost); err != nil {
				return err
			}
		}
		return p.run()
	})
	if err != nil {
		return next, err
	}
	if d.vigil = (vigil{at: looked}); !p.next.IsZero() {
		d.vigil.wait = min(max(p.next.Sub(looked), time.Millisecond), clockCheck)
	}
	for _, lease := range p.revoked {
		if interrupt := d.running[lease.TaskID]; interrupt != nil {
			interrupt(errors.New(lease.Revoked))
		}
	}
	for _, l := range p.started {
		d.begin(l)
	}
	return p.next, nil
}

// wake asks for a pass after a change that has no event.
func (d *Dispatcher) wake() {
	select {
	case d.settled <- struct{}{}:
	default:
	}
}

// DrainIfIdle starts no more attempts, provided that none is running. It returns how many are.
func (d *Dispatcher) DrainIfIdle() (running int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.draining = d.draining || len(d.running) == 0
	return len(d.running)
}

// Stop starts no more attempts, and lets those that are running go on until ctx ends. The rest are interrupted, to run again later.
func (d *Dispatcher) Stop(ctx context.Context) {
	d.mu.Lock()
	d.draining = true
	if n := len(d.running); n > 0 && ctx.Err() == nil {
		d.Log.Info("waiting for running attempts, for up to orchestrator.shutdownTimeout", zap.Int("attempts", n))
	}
	d.mu.Unlock()
	defer context.AfterFunc(ctx, func() {
		d.stop()
		d.mu.Lock()
		defer d.mu.Unlock()
		for _, interrupt := range d.running {
			interrupt(errors.New("the daemon was stopped"))
		}
	})()
	d.attempts.Wait()
	d.stop()
	d.loop.Wait()
}
