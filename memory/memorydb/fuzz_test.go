package memorydb_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/fulltext"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

// FuzzSearch checks that any search has an answer, and that an entry is found by its own words, loose or as a phrase.
func FuzzSearch(f *testing.F) {
	for _, words := range []string{
		"how is the STAGING database deployed?", "parseHTTPServer snake_case URLs", "Café Straße ﬁ İ", "数据库连接 ひらがなー 한국어 ไทย", "to be", "_ \x00", strings.Repeat("é", 70),
	} {
		f.Add(words, `"`+words+`" „b“ "' OR 1=1 --%`)
	}
	db, undo := storetest.SQLite(f), errors.New("undo")
	f.Fuzz(func(t *testing.T, content, search string) {
		if !utf8.ValidString(content + " " + search) { // JSON has no such text
			return
		}
		for _, term := range fulltext.Terms(search) {
			if term == "" || !utf8.ValidString(term) || strings.ContainsRune(term, 0) { // which PostgreSQL would refuse
				t.Errorf("the search has the term %q", term)
			}
		}
		own := []string{content}
		if !strings.ContainsAny(content, `"“”„`) {
			own = append(own, `"`+content+`"`)
		}
		var missed []string
		err := db.Write(t.Context(), func(tx *store.Tx) error {
			if _, err := memorydb.Store(tx, memory.Spec{Content: content}, memorydb.Author{}); err != nil {
				return err
			}
			for _, s := range append(own, search) {
				found, total, err := memorydb.Find(tx, memorydb.Query{Search: s, Prefix: s == search})
				if err != nil {
					return errors.New(err.Error()) // so that it cannot pass for a refused entry
				}
				// A longer search is cut, perhaps within a word.
				if len(found) != total || total != 1 && slices.Contains(own, s) && len(s) <= 10_000 && len(fulltext.Terms(s)) > 0 {
					missed = append(missed, s)
				}
			}
			return undo
		})
		if !errors.Is(err, undo) && !fault.Is(err, fault.Invalid) {
			t.Fatal(err)
		}
		testkit.Equal(t, missed, nil)
	})
}
