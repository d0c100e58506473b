package store_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func counter(t *testing.T, db *store.DB) int64 {
	t.Helper()
	counters, err := store.View(t.Context(), db, func(tx *store.Tx) (map[string]int64, error) { return store.Counters(tx, "test.") })
	testkit.OK(t, err)
	return counters["n"]
}

func TestOneWriteFailingSparesItsGroup(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		var writers sync.WaitGroup
		for i := range 200 {
			writers.Go(func() {
				err := db.Write(t.Context(), func(tx *store.Tx) error {
					if err := store.AddToCounter(tx, "test.n", 1); err != nil {
						return err
					}
					switch i % 4 {
					case 1:
						return errors.New("changed my mind")
					case 2:
						return tx.Exec("INSERT INTO nowhere VALUES (1)")
					case 3:
						panic("boom")
					}
					return nil
				})
				testkit.Equal(t, err == nil, i%4 == 0)
			})
		}
		writers.Wait()
		testkit.Equal(t, counter(t, db), 50)
	})
}

func TestCancellingACallerDoesNotUndoItsWrite(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		ctx, cancel := context.WithCancel(t.Context())
		testkit.OK(t, db.Write(ctx, func(tx *store.Tx) error {
			cancel()
			return store.AddToCounter(tx, "test.n", 1)
		}))
		testkit.Equal(t, counter(t, db), 1)
	})
}

func TestAWriteHookCommitsOrFailsWithItsWrite(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		add := func(tx *store.Tx) error { return store.AddToCounter(tx, "test.n", 1) }
		testkit.OK(t, db.Write(store.WithWriteHook(t.Context(), add), add))
		testkit.Fails(t, db.Write(store.WithWriteHook(t.Context(), func(*store.Tx) error { return errors.New("no room") }), add), "no room")
		testkit.Equal(t, counter(t, db), 2)
	})
}

func TestAReadSeesOneSnapshotAndCannotWrite(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		testkit.OK(t, db.Read(t.Context(), func(tx *store.Tx) error {
			before, err := store.Counters(tx, "test.")
			testkit.OK(t, err)
			testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) error { return store.AddToCounter(tx, "test.n", 1) }))
			after, err := store.Counters(tx, "test.")
			testkit.Equal(t, after, before)
			testkit.Fails(t, store.AddToCounter(tx, "test.n", 1))
			return err
		}))
		testkit.Equal(t, counter(t, db), 1)
	})
}

func TestASuffixStandsForAnID(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) error {
			for _, id := range []string{"run_0A123456", "run_0B123456", "run_00ZZZZZZ"} {
				if err := tx.Exec("INSERT INTO approvals (id, ending, status, doc) VALUES (?, ?, '', ?)", id, store.ShortID(id), store.JSON{V: id}); err != nil {
					return err
				}
			}
			return nil
		}))
		testkit.OK(t, db.Read(t.Context(), func(tx *store.Tx) error {
			for ref, want := range map[string]string{"zzzzzz": "run_00ZZZZZZ", "A123456": "run_0A123456", "run_0B123456": "run_0B123456"} {
				got, err := store.Find[string](tx, "approvals", "approval", ref)
				testkit.OK(t, err)
				testkit.Equal(t, *got, want)
			}
			for ref, want := range map[string]fault.Kind{"123456": fault.Conflict, "ZZZZZ": fault.NotFound, "": fault.NotFound, "%": fault.NotFound} {
				_, err := store.Find[string](tx, "approvals", "approval", ref)
				testkit.Equal(t, fault.From(err).Kind, want)
			}
			return nil
		}))
	})
}

func TestSQLiteIsDurableUnderAnyPath(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a b?c#d%20")
	testkit.OK(t, os.Mkdir(dir, 0o700))
	path := filepath.Join(dir, "state.db")
	db, err := store.OpenSQLite(t.Context(), path)
	testkit.OK(t, err)
	testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) error {
		for pragma, want := range map[string]string{"synchronous": "2", "journal_mode": "wal", "foreign_keys": "1"} {
			got, err := store.Value[string](tx, "PRAGMA "+pragma)
			testkit.OK(t, err)
			testkit.Equal(t, got, want)
		}
		return tx.Exec("INSERT INTO formats (format) VALUES (999)")
	}))
	testkit.OK(t, db.Close())
	_, err = os.Stat(path)
	testkit.OK(t, err)

	_, err = store.OpenSQLite(t.Context(), path)
	testkit.Fails(t, err, "format 999", "upgrade claude-flow")
}

func TestAFullDiskRefusesTheWriteAndLosesNothing(t *testing.T) {
	db := storetest.SQLite(t)
	testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) error {
		return errors.Join(store.AddToCounter(tx, "test.n", 1), tx.Exec("PRAGMA max_page_count = 1"))
	}))
	err := db.Write(t.Context(), func(tx *store.Tx) error { return store.AddToCounter(tx, "test."+strings.Repeat("x", 1<<20), 1) })
	testkit.Fails(t, err, "full")
	testkit.Equal(t, fault.From(err).Kind, fault.Unavailable)
	testkit.Equal(t, counter(t, db), 1)

	// SQLite ends the transaction at the second, and would commit the third by itself.
	insert := func(tx *store.Tx, name string) error {
		return tx.Exec("INSERT INTO pauses (runtime, doc) VALUES (?, '')", name)
	}
	testkit.Fails(t, db.Write(t.Context(), func(tx *store.Tx) error {
		return errors.Join(insert(tx, "a"), insert(tx, strings.Repeat("x", 1<<20)), insert(tx, "c"))
	}), "full")
	kept, err := store.View(t.Context(), db, func(tx *store.Tx) (int, error) { return store.Value[int](tx, "SELECT COUNT(*) FROM pauses") })
	testkit.OK(t, err)
	testkit.Equal(t, kept, 0)
}

func BenchmarkGroupCommit(b *testing.B) {
	db := storetest.SQLite(b)
	b.SetParallelism(32)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			testkit.OK(b, db.Write(b.Context(), func(tx *store.Tx) error { return store.AddToCounter(tx, "test.n", 1) }))
		}
	})
}

func TestOddTextIsFoundAgainAndEventsHaveNoGaps(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		const odd = "a\x00b\xff"
		for _, outcome := range []error{nil, errors.New("changed my mind"), nil} {
			err := db.Write(t.Context(), func(tx *store.Tx) error {
				return errors.Join(events.Append(tx, "task:created", odd, struct{}{}), outcome)
			})
			testkit.Equal(t, errors.Is(err, outcome), true)
		}
		found, err := store.View(t.Context(), db, func(tx *store.Tx) ([]int64, error) {
			return store.Column[int64](tx, "SELECT seq FROM events WHERE subject = ? ORDER BY seq", odd)
		})
		testkit.OK(t, err)
		testkit.Equal(t, found, []int64{1, 2})
	})
}

func TestDaemonsThatStartTogetherMigrateOnceAndHearEachOther(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for the listener's two-second ping")
	}
	url, dbs := storetest.PostgresURL(t), make([]*store.DB, 4)
	var starting sync.WaitGroup
	for i := range dbs {
		starting.Go(func() { dbs[i] = storetest.Open(t, url) })
	}
	starting.Wait()
	bus, err := events.NewBus(t.Context(), dbs[0], zap.NewNop())
	testkit.OK(t, err)
	defer bus.Close()
	// The second is written with no notification, as if that were lost.
	testkit.OK(t, dbs[1].Write(t.Context(), func(tx *store.Tx) error { return events.Append(tx, "task:created", "first", struct{}{}) }))
	for seq, subject := range []string{"first", "second"} {
		heard, err := bus.Next(t.Context(), int64(seq))
		testkit.OK(t, err)
		testkit.Equal(t, heard[0].Subject, subject)
		storetest.Exec(t, url, "INSERT INTO events VALUES (2, 'task:created', 0, 'second', '{}') ON CONFLICT DO NOTHING")
	}
}
