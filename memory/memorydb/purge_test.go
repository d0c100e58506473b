package memorydb_test

import (
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

func TestTheWordsOfALargeEntryAreHiddenAtOnceAndThenPurged(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		n := notes{t, db}
		sweep := func() bool {
			more, err := store.Update(t.Context(), db, func(tx *store.Tx) (bool, error) { return memorydb.Sweep(tx, time.Time{}) })
			testkit.OK(t, err)
			return more
		}
		n.store(memory.Spec{Content: "shared before"})
		first := n.store(memory.Spec{Content: "shared alpha1 zulu " + distinctWords(12_000)})
		second := n.store(memory.Spec{Content: "shared abacus " + distinctWords(9000)})
		n.delete(first.ID)
		for _, search := range []string{"zulu", "alpha", "zul", `"shared alpha1"`} {
			testkit.Equal(t, n.find(memorydb.Query{Search: search, Prefix: true, History: true}), nil)
		}

		testkit.Equal(t, sweep(), true) // which has passed abacus, and not reached zulu
		n.delete(second.ID)
		n.store(memory.Spec{Content: "shared after"})
		for sweep() {
			testkit.Equal(t, n.find(memorydb.Query{Search: "shared abacus zulu", History: true}), []string{"shared after", "shared before"})
		}
		left, err := store.View(t.Context(), db, func(tx *store.Tx) ([]string, error) {
			return store.Column[string](tx, "SELECT term || ' ' || list FROM postings UNION ALL SELECT after_term FROM purges ORDER BY 1")
		})
		testkit.OK(t, err)
		testkit.Equal(t, left, []string{"after 031", "befor 001", "share 001031"})
	})
}
