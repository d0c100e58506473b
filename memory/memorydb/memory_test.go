package memorydb_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

type notes struct {
	t  testing.TB
	db *store.DB
}

func (n notes) store(spec memory.Spec) *memory.Entry {
	n.t.Helper()
	entry, err := store.Update(n.t.Context(), n.db, func(tx *store.Tx) (*memory.Entry, error) { return memorydb.Store(tx, spec, memorydb.Author{}) })
	testkit.OK(n.t, err)
	return entry
}

func (n notes) find(q memorydb.Query) (contents []string) {
	n.t.Helper()
	testkit.OK(n.t, n.db.Read(n.t.Context(), func(tx *store.Tx) error {
		entries, _, err := memorydb.Find(tx, q)
		for _, e := range entries {
			contents = append(contents, e.Content)
		}
		return err
	}))
	return contents
}

func (n notes) delete(id string) {
	n.t.Helper()
	_, err := store.Update(n.t.Context(), n.db, func(tx *store.Tx) (*memory.Entry, error) { return memorydb.Delete(tx, id) })
	testkit.OK(n.t, err)
}

func (n notes) exported() memorydb.ExportPage {
	n.t.Helper()
	page, err := store.View(n.t.Context(), n.db, func(tx *store.Tx) (memorydb.ExportPage, error) {
		return memorydb.Export(tx, memorydb.ExportRequest{}, nil)
	})
	testkit.OK(n.t, err)
	return page
}

func TestSearchRanksByRelevance(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		n := notes{t, db}
		testkit.Equal(t, n.find(memorydb.Query{Search: "anything"}), nil)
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
			testkit.Equal(t, n.find(memorydb.Query{Search: search}), want)
		}
		testkit.Equal(t, n.find(memorydb.Query{Search: "staging database", Page: store.Page{Limit: 2, Offset: 1}}), []string{rare, short})
	})
}

func TestFiltersApplyWithAndWithoutASearch(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		n := notes{t, db}
		a := n.store(memory.Spec{Content: "note a", Type: "decision", AgentID: "x", SessionID: "s", Namespace: "one", Key: "k", Tags: []string{"red", "big", "red"}})
		n.store(memory.Spec{Content: "note b", Tags: []string{"red"}, ParentID: store.ShortID(a.ID)})
		for _, q := range []memorydb.Query{
			{Type: "decision"}, {Filter: memorydb.Filter{AgentID: "x"}}, {Filter: memorydb.Filter{SessionID: "s"}}, {Filter: memorydb.Filter{Namespace: "one"}},
			{Key: "k"}, {Tags: []string{"RED", "big"}}, {EntryID: a.ID},
		} {
			for _, q.Search = range []string{"", "note"} {
				q.Limit = 1 // which is applied last
				testkit.Equal(t, n.find(q), []string{"note a"})
			}
		}
		testkit.Equal(t, n.find(memorydb.Query{Filter: memorydb.Filter{StartTime: a.Timestamp}}), []string{"note b", "note a"})
		testkit.Equal(t, n.find(memorydb.Query{Filter: memorydb.Filter{EndTime: a.Timestamp.Add(-time.Millisecond)}}), nil)
	})
}

var inDefault = memorydb.Filter{Namespace: "default"}

func TestVersionsAndDeletion(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		n := notes{t, db}
		n.store(memory.Spec{Key: "port", Content: "port 80"})
		second := n.store(memory.Spec{Key: "port", Content: "port 81"})
		testkit.Equal(t, second.Version, 2)
		testkit.Equal(t, n.store(memory.Spec{Key: "port", Namespace: "other", Content: "elsewhere"}).Version, 1)
		testkit.Equal(t, n.find(memorydb.Query{Search: "port", Filter: inDefault}), []string{"port 81"})
		testkit.Equal(t, n.find(memorydb.Query{Key: "port", Filter: inDefault, History: true}), []string{"port 81", "port 80"})

		testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) error {
			_, err := memorydb.Store(tx, memory.Spec{Content: strings.Repeat("x", 1<<20+1)}, memorydb.Author{})
			testkit.Fails(t, err, "1 MiB")
			_, err = memorydb.Delete(tx, second.ID)
			return err
		}))
		testkit.Equal(t, n.find(memorydb.Query{Search: "port", Filter: inDefault}), nil)
		testkit.Equal(t, n.find(memorydb.Query{Search: "80 81", History: true}), nil)
		testkit.Equal(t, n.exported().Count, 1)
		testkit.OK(t, db.Read(t.Context(), func(tx *store.Tx) error {
			terms, err := store.Column[string](tx, "SELECT term FROM postings ORDER BY term")
			testkit.Equal(t, terms, []string{"elsewher", "port"}) // its words are gone too
			return err
		}))
		testkit.Equal(t, n.store(memory.Spec{Key: "port", Content: "port 82"}).ID != second.ID, true)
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
		testkit.Equal(t, n.find(memorydb.Query{Search: "deploy cache"})[0], "deploy once")
	})
}

func TestNamesScriptsAndPhrases(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		n := notes{t, db}
		all := []string{
			"call parse_config first", "the HTTPServer is in internal/net/listen.go", "Straße in Łódź", "データベースの接続に失敗", "猫は寝る",
			"a lock file is stale", "the file lock is held", "데이터베이스가 느립니다", "GitHub actions", "javascript client",
		}
		for _, content := range all {
			n.store(memory.Spec{Content: content})
		}
		for search, want := range map[string][]string{
			"parseConfig": all[:1], "PARSE_CONFIG": all[:1], "which server?": all[1:2], "./net/listen.go": all[1:2], "strasse lodz": all[2:3],
			"接続はどう": all[3:4], "ﾃﾞｰﾀﾍﾞｰｽ": all[3:4], "猫が好き": all[4:5], "데이터베이스": all[7:8],
			`"github Actions"`: all[8:9], `"JavaScript client"`: all[9:], `"parse config"`: all[:1],
			`"lock file"`: all[5:6], `held “Lock, file”`: all[5:6], `"file is held"`: nil, `"is held`: all[6:7], `-stale AND NOT (x:*`: all[5:6], "\x00\xff\"\"": nil,
		} {
			testkit.Equal(t, append(n.find(memorydb.Query{Search: search}), search), append(slices.Clone(want), search))
		}
	})
}

func TestSessionsReorderAndAddNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		n := notes{t, db}
		add := func(session, content string) *memory.Entry {
			return n.store(memory.Spec{SessionID: session, Content: content})
		}
		add("a", "cause two")
		add("a", "lunch")
		add("a", "checkout crashes")
		add("a", "cause one")
		for _, content := range []string{"tea", "dinner", "cause far"} {
			add("a", content)
		}
		add("b", "cause elsewhere") // the newest, which would come first among equals
		q := memorydb.Query{Search: "cause of the checkout crash"}
		testkit.Equal(t, n.find(q), []string{"checkout crashes", "cause one", "cause two", "cause far", "cause elsewhere"})

		relevant, err := store.View(t.Context(), db, func(tx *store.Tx) ([]*memory.Entry, error) { return memorydb.Relevant(tx, q.Search, nil) })
		testkit.OK(t, err)
		testkit.Equal(t, len(relevant), 3) // a session alone does not bring a weak match into a prompt

		add("c", "leak first")
		gone := add("c", "lunch")
		add("c", "disk full")
		add("c", "snack")
		add("c", "leak last")
		q.Search = "disk full leak"
		testkit.Equal(t, n.find(q), []string{"disk full", "leak last", "leak first"})
		n.delete(gone.ID)
		testkit.Equal(t, n.find(q), []string{"disk full", "leak first", "leak last"})
	})
}

func TestExpiryAndRetention(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		n := notes{t, db}
		const hour = schema.Duration(time.Hour)
		for _, spec := range []memory.Spec{{Key: "a", Content: "note a1"}, {Key: "a", Content: "note a2", TTL: hour}, {Key: "b", Content: "note b1", TTL: hour}, {Key: "b", Content: "note b2"}} {
			n.store(spec)
		}
		testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) error {
			tx.Now = tx.Now.Add(2 * time.Hour)
			for _, search := range []string{"", "note"} {
				found, total, err := memorydb.Find(tx, memorydb.Query{Search: search, History: true})
				testkit.OK(t, err)
				testkit.Equal(t, fmt.Sprint(total, " ", found[0].Content), "1 note b2")
			}
			_, err := memorydb.Sweep(tx, time.Time{})
			return err
		}))
		testkit.Equal(t, n.find(memorydb.Query{History: true}), []string{"note b2"})
		_, err := store.Update(t.Context(), db, func(tx *store.Tx) (bool, error) { return memorydb.Sweep(tx, tx.Now.Add(time.Second)) })
		testkit.OK(t, err)
		testkit.Equal(t, n.exported().Count, 0)
	})
}

// padIndex fills the index with the cells of deleted entries until the next entry's number is seq, within the last block.
func padIndex(t *testing.T, db *store.DB, seq int) {
	t.Helper()
	testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) error {
		const cell = "G000000"
		used, err := store.Value[int](tx, "SELECT LENGTH(cells) FROM blocks WHERE block = ?", seq/1024)
		if err != nil {
			return err
		}
		return tx.Exec("INSERT INTO blocks (block, cells, notes) VALUES (?, ?, 0) ON CONFLICT (block) DO UPDATE SET cells = blocks.cells || excluded.cells",
			seq/1024, strings.Repeat(cell, seq%1024-used/len(cell)))
	}))
}

// The index is checked against a plain list, over more than two blocks.
func TestTheIndexAgreesWithTheEntries(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		n, random, want := notes{t, db}, rand.New(rand.NewPCG(1, 2)), map[string]string{}
		for round := range 20 {
			if round%10 == 0 { // so that a few hundred entries cross two block boundaries
				padIndex(t, db, round/10*1024+910)
			}
			strategy, rows := []string{"overwrite", "version", "version"}[random.IntN(3)], make([]memory.Entry, 20)
			for i := range rows {
				rows[i] = memory.Entry{Key: fmt.Sprint("k", random.IntN(150)), SessionID: fmt.Sprint(random.IntN(3)), Content: fmt.Sprintf("w%d u%d", random.IntN(5), random.Uint32())}
				testkit.OK(t, memorydb.Normalize(&rows[i]))
				want[rows[i].Key] = rows[i].Content
			}
			_, err := store.Update(t.Context(), db, func(tx *store.Tx) (memorydb.ImportCounts, error) {
				return memorydb.Import(tx, rows, strategy, memorydb.Author{})
			})
			testkit.OK(t, err)
		}
		blocks, err := store.View(t.Context(), db, func(tx *store.Tx) (int, error) { return store.Value[int](tx, "SELECT COUNT(*) FROM blocks") })
		testkit.OK(t, err)
		testkit.Equal(t, blocks, 3)
		testkit.Equal(t, len(want) > 116, true) // or the last page below would not make top discard candidates
		for _, word := range []string{"w0", "w1", "w2", "w3", "w4"} {
			holders := slices.DeleteFunc(slices.Sorted(maps.Values(want)), func(s string) bool { return !strings.HasPrefix(s, word) })
			ranked := n.find(memorydb.Query{Search: word, Page: store.Page{Limit: 1000}})
			testkit.Equal(t, slices.Sorted(slices.Values(ranked)), holders)
		}
		everything := memorydb.Query{Search: "w0 w1 w2 w3 w4", Page: store.Page{Limit: 1000}}
		ranked := n.find(everything)
		everything.Page = store.Page{Limit: 5, Offset: 3}
		testkit.Equal(t, n.find(everything), ranked[3:8])
	})
}
