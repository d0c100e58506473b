package memory_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/memory"
)

type notes struct {
	t  *testing.T
	db *store.DB
}

func (n notes) store(spec memory.Spec) *memory.Entry {
	n.t.Helper()
	entry, err := store.Update(n.t.Context(), n.db, func(tx *store.Tx) (*memory.Entry, error) { return memory.Store(tx, spec) })
	testkit.OK(n.t, err)
	return entry
}

func (n notes) find(q memory.Query) (contents []string) {
	n.t.Helper()
	testkit.OK(n.t, n.db.Read(n.t.Context(), func(tx *store.Tx) error {
		entries, _, err := memory.Find(tx, q)
		for _, e := range entries {
			contents = append(contents, e.Content)
		}
		return err
	}))
	return contents
}

func TestSearchRanksByRelevance(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		n := notes{t, db}
		testkit.Equal(t, n.find(memory.Query{Search: "anything"}), nil)
		const (
			both  = "Deploying needs the staging database"
			rare  = "Staging is rebuilt nightly"
			short = "database notes"
			long  = "The database is large and it has many tables and many more indexes"
		)
		for _, content := range []string{both, rare, short, long, "Café résumé", "数据库连接失败", "to be or not to be", "see parseConfig"} {
			n.store(memory.Spec{Content: content})
		}
		for search, want := range map[string][]string{
			"how is the STAGING database deployed?": {both, rare, short, long},
			"config":                                {"see parseConfig"}, "parseconfig": {"see parseConfig"},
			"deploys": {both}, "cafe": {"Café résumé"}, "连接": {"数据库连接失败"}, "to be": {"to be or not to be"},
			"unheard": nil, `"' OR 1=1 --%`: nil, "!!!": nil,
		} {
			testkit.Equal(t, n.find(memory.Query{Search: search}), want)
		}
		testkit.Equal(t, n.find(memory.Query{Search: "staging database", Page: store.Page{Limit: 2, Offset: 1}}), []string{rare, short})
	})
}

func TestFiltersApplyWithAndWithoutASearch(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		n := notes{t, db}
		a := n.store(memory.Spec{Content: "note a", Type: "decision", AgentID: "x", SessionID: "s", Namespace: "one", Key: "k", Tags: []string{"red", "big", "red"}})
		n.store(memory.Spec{Content: "note b", Tags: []string{"red"}, ParentID: store.Ending(a.ID)})
		for _, q := range []memory.Query{
			{Type: "decision"}, {AgentID: "x"}, {SessionID: "s"}, {Namespace: "one"}, {Key: "k"}, {Tags: []string{"RED", "big"}}, {EntryID: a.ID},
		} {
			for _, q.Search = range []string{"", "note"} {
				testkit.Equal(t, n.find(q), []string{"note a"})
			}
		}
		testkit.Equal(t, n.find(memory.Query{StartTime: a.Timestamp}), []string{"note b", "note a"})
		testkit.Equal(t, n.find(memory.Query{EndTime: a.Timestamp.Add(-time.Millisecond)}), nil)
	})
}

func TestVersionsAndDeletion(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		n := notes{t, db}
		n.store(memory.Spec{Key: "port", Content: "port 80"})
		second := n.store(memory.Spec{Key: "port", Content: "port 81"})
		testkit.Equal(t, second.Version, 2)
		testkit.Equal(t, n.store(memory.Spec{Key: "port", Namespace: "other", Content: "elsewhere"}).Version, 1)
		testkit.Equal(t, n.find(memory.Query{Search: "port", Namespace: "default"}), []string{"port 81"})
		testkit.Equal(t, n.find(memory.Query{Key: "port", Namespace: "default", History: true}), []string{"port 81", "port 80"})

		testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) error {
			_, err := memory.Store(tx, memory.Spec{Content: strings.Repeat("x", 1<<20+1)})
			testkit.Fails(t, err, "1 MiB")
			_, err = memory.Delete(tx, second.ID)
			return err
		}))
		testkit.Equal(t, n.find(memory.Query{Search: "port", Namespace: "default"}), nil)
		testkit.Equal(t, n.find(memory.Query{Search: "81", History: true}), nil)
		testkit.Equal(t, n.store(memory.Spec{Key: "port", Content: "port 82"}).Version, 3)
	})
}

func TestEarlierVersionsDoNotSwayTheRanking(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		n := notes{t, db}
		for _, content := range append(slices.Repeat([]string{"deploy"}, 20), "unrelated") {
			n.store(memory.Spec{Key: "k", Content: content})
		}
		for _, content := range []string{"deploy once", "cache one", "cache two"} {
			n.store(memory.Spec{Content: content})
		}
		testkit.Equal(t, n.find(memory.Query{Search: "deploy cache"})[0], "deploy once")
	})
}
