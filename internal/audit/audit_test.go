package audit_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/audit"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// list returns the matching records, newest first, as "caller action subject outcome count".
func list(t *testing.T, log *audit.Log, q audit.Query) (lines []string) {
	t.Helper()
	records, _, err := log.List(t.Context(), q)
	testkit.OK(t, err)
	for _, r := range records {
		lines = append(lines, fmt.Sprintf("%s %s %s %s %d", r.Caller, r.Action, r.Subject, r.Outcome, r.Count))
	}
	return lines
}

func TestAChangeIsAuditedOnlyIfItCommits(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		ctx := audit.WithCall(t.Context(), "ann", "tasks/create")
		testkit.OK(t, db.Write(ctx, func(tx *store.Tx) error { return events.Append(tx, "task:created", "kept", 1) }))
		testkit.OK(t, db.Write(ctx, func(*store.Tx) error { return nil }))
		testkit.Fails(t, db.Write(ctx, func(tx *store.Tx) error {
			return errors.Join(events.Append(tx, "task:created", "lost", 1), errors.New("undone"))
		}), "undone")
		testkit.Equal(t, list(t, audit.New(db, zap.NewNop()), audit.Query{}), []string{"ann tasks/create kept ok 1"})
	})
}

func TestAChangeOutsideTheStoreIsRecordedFirstAndCorrectedOnFailure(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		log := audit.New(db, zap.NewNop())
		testkit.Fails(t, log.RecordChange(t.Context(), "x"), "only reads")

		failing, cancel := context.WithCancel(audit.WithCall(t.Context(), "ann", "tools/call"))
		testkit.OK(t, log.RecordChange(failing, "git:push"))
		testkit.OK(t, log.RecordChange(audit.WithCall(t.Context(), "bob", "tools/call"), "github:list\nsecond line"))
		cancel()
		log.MarkFailed(failing, "unavailable")
		log.MarkFailed(audit.WithCall(t.Context(), "cy", "tools/call"), "invalid") // which recorded nothing

		const ann, bob = "ann tools/call git:push unavailable 1", "bob tools/call github:list ok 1"
		for query, want := range map[audit.Query][]string{
			{}:                                      {bob, ann},
			{Caller: "bob"}:                         {bob},
			{Action: "ping"}:                        nil,
			{Service: "git"}:                        {ann},
			{Refused: true}:                         {ann},
			{Page: store.Page{Limit: 1, Offset: 1}}: {ann},
		} {
			testkit.Equal(t, list(t, log, query), want)
		}
	})
}

func TestAFloodOfRefusalsAddsFewRows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := storetest.SQLite(t)
		log := audit.New(db, zap.NewNop())
		for i := range 100 {
			log.RecordRefusal("ann", "ping", "forbidden", "same")
			log.RecordRefusal("bob", "ping", "forbidden", strconv.Itoa(i))
		}
		time.Sleep(time.Second) // on the bubble's fake clock
		synctest.Wait()
		reader := audit.New(db, zap.NewNop()) // has nothing to flush, so it sees only what the timer wrote
		testkit.Equal(t, len(list(t, reader, audit.Query{})), 21)
		testkit.Equal(t, list(t, reader, audit.Query{Caller: "ann"}), []string{"ann ping same forbidden 100"})
		testkit.Equal(t, list(t, reader, audit.Query{Caller: "others"}), []string{"others others  forbidden 81"})

		log.RecordRefusal("cy", "ping", "forbidden", "listed at once")
		testkit.Equal(t, list(t, log, audit.Query{Caller: "cy"}), []string{"cy ping listed at once forbidden 1"})
	})
}

func TestRetentionKeepsRecentRecordsAndTheNewest(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		log := audit.New(db, zap.NewNop())
		for _, subject := range []string{"a", "b", "c"} {
			testkit.OK(t, log.RecordChange(audit.WithCall(t.Context(), "ann", "x"), subject))
		}
		deleteBefore := func(offset time.Duration) bool {
			deleted, err := store.Update(t.Context(), db, func(tx *store.Tx) (bool, error) { return audit.DeleteExpired(tx, tx.Now.Add(offset)) })
			testkit.OK(t, err)
			return deleted
		}
		testkit.Equal(t, []bool{deleteBefore(-time.Hour), deleteBefore(time.Hour), deleteBefore(time.Hour)}, []bool{false, true, false})
		testkit.Equal(t, list(t, log, audit.Query{}), []string{"ann x c ok 1"})
	})
}
