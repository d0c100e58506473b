package maintenance_test

import (
	"errors"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator/maintenance"
	"github.com/claudeflow/claude-flow/tasks/logs"
)

func TestShorteningTheRetentionSweepsAtOnceAndInBatches(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		const old = 600 // more than one batch
		testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) (err error) {
			for range old {
				err = errors.Join(err, events.Append(tx, "memory:created", "old", struct{}{}))
			}
			return err
		}))
		testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) error {
			return tx.Exec("UPDATE events SET at = ?", tx.Now.Add(-2*time.Hour).UnixMilli())
		}))
		appendEvent(t, db, "agent:spawned", "recent")
		appendEvent(t, db, "system:ready", "newest")
		live := config.NewLive(config.Default())
		runUntilCleanup(t, maintenance.Sweeper{DB: db, Logs: logs.Folder(t.TempDir()), Settings: live, Log: zap.NewNop()}.Run)
		testkit.Equal(t, len(eventTypes(t, db)), old+2)

		shorter := config.Default()
		shorter.Orchestrator.Retention = schema.Duration(time.Hour)
		live.Set(shorter)
		testkit.Eventually(t, "the old events have gone", func() bool { return len(eventTypes(t, db)) <= 2 })
		testkit.Equal(t, eventTypes(t, db), []string{"agent:spawned", "system:ready"})
	})
}
