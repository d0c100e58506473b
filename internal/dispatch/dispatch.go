// Package dispatch decides which task runs next and on which agent, and sees each attempt through.
//
// It sleeps until a task or an agent changes, or a pause between attempts ends.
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
	"github.com/claudeflow/claude-flow/tasks"
)

// storeRetry is the wait before trying a store that has failed, as on a full disk.
const storeRetry = time.Second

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
	stop     context.CancelFunc
	stopping <-chan struct{}
	loop     sync.WaitGroup
	attempts sync.WaitGroup

	mu       sync.Mutex // guards the fields below, and is held for the whole of a pass
	draining bool
	running  map[attemptID]context.CancelCauseFunc
}

type attemptID struct {
	task   string
	number int
}

// Start clears up after an earlier daemon, and begins to dispatch.
func (d *Dispatcher) Start(ctx context.Context) error {
	if err := d.recover(ctx); err != nil {
		return err
	}
	d.running = map[attemptID]context.CancelCauseFunc{}
	ctx, d.stop = context.WithCancel(context.WithoutCancel(ctx))
	d.stopping = ctx.Done()
	d.loop.Go(func() { d.serve(ctx) })
	return nil
}

func (d *Dispatcher) serve(ctx context.Context) {
	changed, unwatch := d.Bus.Watch("task:", "agent:")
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
			due = time.After(time.Until(next))
			release, _ = d.Idle.Hold()
		}
		releaseLast()
		select {
		case <-changed:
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
	var leases []*tasks.Lease
	var started []*launch
	err = d.DB.Write(ctx, func(tx *store.Tx) (err error) {
		if leases, err = tasks.Leases(tx); err != nil || d.draining {
			return err
		}
		if err := d.Rules.Wake(tx); err != nil {
			return err
		}
		if started, err = d.fill(tx, lifecycle.NewLoad(leases)); err != nil {
			return err
		}
		next, err = tasks.NextDue(tx)
		return err
	})
	if err != nil {
		return next, err
	}
	for _, lease := range leases {
		if interrupt := d.running[attemptID{lease.TaskID, lease.Attempt}]; interrupt != nil && lease.Revoked != "" {
			interrupt(errors.New(lease.Revoked))
		}
	}
	for _, l := range started {
		d.begin(l)
	}
	return next, nil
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
