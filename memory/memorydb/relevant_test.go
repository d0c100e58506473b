package memorydb_test

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

func TestRelevantPassesOverBlocksOfOldSummaries(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		n := notes{t, db}
		relevant := func(except ...string) (contents []string) {
			found, err := store.View(t.Context(), db, func(tx *store.Tx) ([]*memory.Entry, error) { return memorydb.Relevant(tx, "oauth", except) })
			testkit.OK(t, err)
			for _, e := range found {
				contents = append(contents, e.Content)
			}
			return contents
		}
		testkit.Equal(t, relevant(), nil)
		for block, key := range []string{"old", "note", "older", "recent", "latest"} { // each is the last of a block
			padIndex(t, db, block*1024+1023)
			if key == "note" {
				testkit.Equal(t, relevant(), []string{"oauth old"})
				n.store(memory.Spec{SessionID: "s", Content: "OAuth2 note"})
			} else {
				n.store(memory.Spec{SessionID: "s", Namespace: memorydb.Summaries, Key: key, Content: "oauth " + key})
			}
		}
		testkit.Equal(t, relevant(), []string{"OAuth2 note", "oauth latest", "oauth recent"})
		testkit.Equal(t, relevant("latest"), []string{"OAuth2 note", "oauth recent"})
		testkit.Equal(t, len(n.find(memorydb.Query{Search: "oauth"})), 5)
	})
}
