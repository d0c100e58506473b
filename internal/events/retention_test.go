package events_test

import (
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestAReaderIsToldOfDeletedEvents(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) error {
			for i := range 3 {
				if err := events.Append(tx, "task:created", "a", i); err != nil {
					return err
				}
			}
			return nil
		}))
		expired := func(offset time.Duration) int {
			list, err := store.View(t.Context(), db, func(tx *store.Tx) ([]events.Event, error) { return events.Expired(tx, tx.Now.Add(offset)) })
			testkit.OK(t, err)
			return len(list)
		}
		testkit.Equal(t, expired(-time.Hour), 0)
		testkit.Equal(t, expired(time.Hour), 2) // never the newest

		for _, seq := range []int64{2, 1} { // the second changes nothing
			testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) error { return events.DeleteThrough(tx, seq) }))
		}
		testkit.Equal(t, expired(time.Hour), 0)
		testkit.OK(t, db.Read(t.Context(), func(tx *store.Tx) error { return events.CheckRetained(tx, 2) }))
		testkit.Fails(t, db.Read(t.Context(), func(tx *store.Tx) error { return events.CheckRetained(tx, 1) }), "up to 2", "are gone")
	})
}
