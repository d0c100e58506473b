package maintenance

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks/inbox"
)

// maxApprovalWait bounds a wait, since timers stand still while the machine sleeps.
const maxApprovalWait = time.Minute

// ApprovalExpirer records and announces each approval that nobody answered in time. Set its fields, then call Run.
// An overdue approval cannot be allowed even before that is recorded, so pending ones do not keep the daemon from going idle.
type ApprovalExpirer struct {
	DB  *store.DB
	Bus *events.Bus
	Log *zap.Logger
}

// Run goes on until ctx ends.
func (e ApprovalExpirer) Run(ctx context.Context) {
	changed, unwatch := e.Bus.Watch("approval:")
	defer unwatch()
	for ctx.Err() == nil {
		next, err := store.Update(ctx, e.DB, inbox.Sweep)
		if err != nil && ctx.Err() == nil {
			e.Log.Error("cannot expire approvals", zap.Error(err))
			next = e.DB.Now().Add(maxApprovalWait)
		}
		var due <-chan time.Time
		if !next.IsZero() {
			due = time.After(min(e.DB.Until(next), maxApprovalWait))
		}
		select {
		case <-due:
		case <-changed:
		case <-ctx.Done():
		}
	}
}
