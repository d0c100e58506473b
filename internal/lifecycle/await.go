package lifecycle

import (
	"context"
	"time"

	"github.com/claudeflow/claude-flow/internal/approvals"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
)

// Await asks a question, and waits for so long. It returns the approval, which may still be pending.
func (l *Rules) Await(ctx context.Context, db *store.DB, bus *events.Bus, q Question, wait time.Duration, waiting func(*approvals.Row)) (r *approvals.Row, err error) {
	until := time.Now().Add(wait)
	err = bus.Await(ctx, "approval:", wait, func() (bool, error) {
		if r != nil { // a look is cheaper than a write
			now, err := store.View(ctx, db, func(tx *store.Tx) (*approvals.Row, error) { return approvals.Get(tx, r.ID) })
			if err != nil || now.Status == approvals.Pending {
				return false, err
			} else if now.Status == approvals.Expired && now.Key == "" { // withdrawn, or another call has been told
				r = now
				return true, nil
			}
		}
		if r, err = store.Update(ctx, db, func(tx *store.Tx) (*approvals.Row, error) { return l.Ask(tx, q, time.Until(until)) }); err != nil {
			return false, err
		}
		if r.Status == approvals.Pending {
			waiting(r)
		}
		return r.Status != approvals.Pending, nil
	})
	return r, err
}
