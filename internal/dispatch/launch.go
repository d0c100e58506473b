package dispatch

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/approvals"
	"github.com/claudeflow/claude-flow/internal/attempt"
	"github.com/claudeflow/claude-flow/internal/lifecycle"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/tasks"
)

// begin sees a launch through in the background. The caller holds d.mu.
func (d *Dispatcher) begin(l *launch) {
	id := l.lease.TaskID
	ctx, interrupt := context.WithCancelCause(context.Background())
	d.running[id] = interrupt
	release, _ := d.Idle.Hold()
	d.attempts.Go(func() {
		defer release()
		defer interrupt(nil)
		log := d.Log.With(zap.String("task", id), zap.Int("attempt", l.lease.Attempt))
		transcript := d.Logs.Writer(id, l.lease.Attempt)
		l.spec.Log = transcript
		run := d.attempt
		if l.lease.Holder == tasks.MergeQueue {
			run = d.deliver
		}
		settle := run(ctx, l, log)
		if err := transcript.Close(); err != nil {
			log.Warn("the attempt's log is incomplete", zap.Error(err))
		}
		d.mu.Lock()
		delete(d.running, id)
		d.mu.Unlock()
		d.report(settle, log)
	})
}

// attempt and deliver do the work, and return what records it.
func (d *Dispatcher) attempt(ctx context.Context, l *launch, log *zap.Logger) func(*store.Tx) error {
	log.Info("attempt started")
	if task := l.spec.Task; l.spec.Agent != nil { // here, so that no writer waits for the search
		var err error
		l.spec.Notes, err = store.View(ctx, d.DB, func(tx *store.Tx) ([]*memory.Entry, error) {
			return memory.Notes(tx, task.Name+" "+task.Description, append([]string{task.ID}, task.Dependencies...))
		})
		if err != nil && ctx.Err() == nil {
			log.Warn("cannot search the memory for the attempt", zap.Error(err))
		}
	}
	result := attempt.Run(ctx, l.spec)
	if result.Error != nil {
		log.Info("attempt failed", zap.String("kind", string(result.Error.Kind)))
	} else {
		log.Info("attempt succeeded")
	}
	return func(tx *store.Tx) error { return d.Rules.Settle(tx, l.lease.TaskID, l.lease.Attempt, result) }
}

func (d *Dispatcher) deliver(ctx context.Context, l *launch, log *zap.Logger) func(*store.Tx) error {
	var landing attempt.Landing
	if l.git.Merge {
		landing = attempt.Land(ctx, l.spec, l.git.Passed)
	} else {
		landing = attempt.Push(ctx, l.spec)
	}
	if landing.Changes != nil {
		log.Info("merged", zap.String("into", l.git.Base))
	}
	return func(tx *store.Tx) error { return d.Rules.SettleMerge(tx, l.lease.TaskID, landing) }
}

// report keeps trying to store a result, since the work is done and only this goroutine knows it.
func (d *Dispatcher) report(settle func(*store.Tx) error, log *zap.Logger) {
	defer d.wake()
	for {
		err := d.DB.Write(context.Background(), settle)
		if err == nil {
			return
		}
		log.Error("cannot store the attempt's result", zap.Error(err))
		select {
		case <-time.After(storeRetry):
		case <-d.stopping:
			return // the lease stays, so the next daemon runs the task again
		}
	}
}

// ledger is a running attempt's view of the store.
type ledger struct {
	*Dispatcher
	lease *tasks.Lease
}

func (l ledger) Note(p agents.Progress) (spent bool) {
	err := l.DB.Write(context.Background(), func(tx *store.Tx) (err error) {
		spent, err = lifecycle.Note(tx, l.lease.TaskID, p)
		return err
	})
	if err != nil {
		l.Log.Warn("cannot store an attempt's progress", zap.Error(err))
	}
	return spent || p.Usage.Amount().Reaches(l.lease.Cap)
}

func (l ledger) Activity() (at time.Time, delegating bool) {
	err := l.DB.Read(context.Background(), func(tx *store.Tx) error {
		task, err := tasks.Get(tx, l.lease.TaskID)
		if err != nil {
			return err
		}
		children, err := tasks.UnfinishedChildren(tx, task.ID)
		at, delegating = task.ActiveAt, len(children) > 0
		return err
	})
	return at, delegating || err != nil // in doubt, nothing is stopped or deleted
}

func (l ledger) Waited(since time.Time) time.Duration {
	waited, err := store.View(context.Background(), l.DB, func(tx *store.Tx) (time.Duration, error) { return approvals.Waited(tx, l.lease.TaskID, since) })
	if err != nil {
		l.Log.Warn("cannot tell how long an attempt has waited for a person", zap.Error(err))
	}
	return waited
}

// ask waits for as long as a person takes. It says every minute that it still does, so that a crash does not stop the task's clock for good.
func (d *Dispatcher) ask(ctx context.Context, q lifecycle.Question) error {
	for {
		r, err := d.Rules.Await(ctx, d.DB, d.Bus, q, time.Minute, func(*approvals.Row) {})
		switch {
		case err != nil || r.Status == approvals.Allowed:
			return err
		case r.Status != approvals.Pending:
			return errors.New(r.Refusal())
		}
	}
}
