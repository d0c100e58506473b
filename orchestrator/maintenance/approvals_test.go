package maintenance_test

import (
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator/maintenance"
	"github.com/claudeflow/claude-flow/tasks/inbox"
)

func TestOnlyAnOverdueApprovalExpires(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		runUntilCleanup(t, maintenance.ApprovalExpirer{DB: db, Bus: newBus(t, db), Log: zap.NewNop()}.Run)
		ask := func(timeout time.Duration) (status func() inbox.Status) {
			row := &inbox.Row{Approval: inbox.Approval{Kind: inbox.Tool, Subject: "pay", ExpiresAt: db.Now().Add(timeout)}}
			testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) error { return inbox.Insert(tx, row) }))
			return func() inbox.Status {
				now, err := store.View(t.Context(), db, func(tx *store.Tx) (*inbox.Row, error) { return inbox.Get(tx, row.ID) })
				testkit.OK(t, err)
				return now.Status
			}
		}
		later, soon := ask(time.Hour), ask(20*time.Millisecond)
		testkit.Eventually(t, "the expiry is announced", func() bool { return len(eventTypes(t, db)) == 3 })
		testkit.Equal(t, []inbox.Status{later(), soon()}, []inbox.Status{inbox.Pending, inbox.Expired})
	})
}
