package orchestrator

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks/inbox"
)

// clockCheck bounds a wait, since timers stand still while the machine sleeps.
const clockCheck = time.Minute

// expire records and announces each approval that nobody answered in time. None is taken for a yes meanwhile, so the daemon may be idle.
func (o *Orchestrator) expire(ctx context.Context) {
	changed, unwatch := o.kit.Bus.Watch("approval:")
	defer unwatch()
	for ctx.Err() == nil {
		next, err := store.Update(ctx, o.kit.DB, inbox.Sweep)
		if err != nil && ctx.Err() == nil {
			o.log.Error("cannot expire approvals", zap.Error(err))
			next = o.kit.DB.Now().Add(clockCheck)
		}
		var due <-chan time.Time
		if !next.IsZero() {
			due = time.After(min(o.kit.DB.Until(next), clockCheck))
		}
		select {
		case <-due:
		case <-changed:
		case <-ctx.Done():
		}
	}
}
