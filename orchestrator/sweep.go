package orchestrator

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/approvals"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/memory"
)

// sweepEvery is how long what is past its time may stay on disk. No caller sees an expired entry meanwhile.
const sweepEvery = time.Minute

// sweep deletes what is past its time, until ctx ends.
func (o *Orchestrator) sweep(ctx context.Context) {
	for ctx.Err() == nil {
		changed := o.kit.Settings.Changed()
		var storedBefore time.Time
		if days := o.kit.Settings.Get().Memory.RetentionDays; days > 0 {
			storedBefore = time.Now().AddDate(0, 0, -days)
		}
		more, err := store.Update(ctx, o.kit.DB, func(tx *store.Tx) (bool, error) { return memory.Sweep(tx, storedBefore) })
		if err != nil && ctx.Err() == nil {
			o.log.Error("cannot delete old memory entries", zap.Error(err))
		} else if more {
			continue
		}
		select {
		case <-time.After(sweepEvery):
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// expire records and announces each approval that nobody answered in time. None is taken for a yes meanwhile, so the daemon may be idle.
func (o *Orchestrator) expire(ctx context.Context) {
	changed, unwatch := o.kit.Bus.Watch("approval:")
	defer unwatch()
	for ctx.Err() == nil {
		next, err := store.Update(ctx, o.kit.DB, approvals.Sweep)
		if err != nil && ctx.Err() == nil {
			o.log.Error("cannot expire approvals", zap.Error(err))
			next = time.Now().Add(sweepEvery)
		}
		var due <-chan time.Time
		if !next.IsZero() {
			due = time.After(min(time.Until(next), sweepEvery))
		}
		select {
		case <-due:
		case <-changed:
		case <-ctx.Done():
		}
	}
}
