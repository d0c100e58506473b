package lifecycle

import (
	"context"
	"time"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks/inbox"
)

// Await asks a question, and waits for so long. It returns the approval, which may still be pending.
func (l *Rules) Await(ctx context.Context, db *store.DB, bus *events.Bus, q Question, wait time.Duration, waiting func(*inbox.Row)) (r *inbox.Row, err error) {
	until := time.Now().Add(wait)
	err = bus.Await(ctx, "approval:", wait, func() (bool, error) {
		if r != nil { // a look is cheaper than a write
			now, err := store.View(ctx, db, func(tx *store.Tx) (*inbox.Row, error) { return inbox.Get(tx, r.ID) })
			if err != nil || now.Status == inbox.Pending {
				return false, err
			} else if now.Status == inbox.Expired && now.Key == "" { // withdrawn, or another call has been told
				r = now
				return true, nil
			}
		}
		if r, err = store.Update(ctx, db, func(tx *store.Tx) (*inbox.Row, error) { return l.Ask(tx, q, time.Until(until)) }); err != nil {
			return false, err
		}
		if r.Status == inbox.Pending {
			waiting(r)
		}
		return r.Status != inbox.Pending, nil
	})
	return r, err
}
