package memorydb_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

func lines[T any](t testing.TB, name string) (list []T) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	testkit.OK(t, err)
	for line := range bytes.Lines(data) {
		var item T
		testkit.OK(t, json.Unmarshal(line, &item))
		list = append(list, item)
	}
	return list
}

type parsedSearch struct {
	Question string
	Evidence []string
}

func openSQLite(t testing.TB) *store.DB {
	t.Helper()
	db, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "state.db"))
	testkit.OK(t, err)
	t.Cleanup(func() { testkit.OK(t, db.Close()) })
	return db
}

func (n notes) add(rows []memory.Entry) {
	n.t.Helper()
	for i := range rows {
		testkit.OK(n.t, memorydb.Normalize(&rows[i]))
	}
	_, err := store.Update(n.t.Context(), n.db, func(tx *store.Tx) (memorydb.ImportCounts, error) {
		return memorydb.Import(tx, rows, "skip", memorydb.Author{})
	})
	testkit.OK(n.t, err)
}

// recall returns the mean share of a question's evidence that is in its first results.
func recall(t *testing.T, entries []memory.Entry, first int) (mean float64) {
	t.Helper()
	n, keys, questions := notes{t, openSQLite(t)}, map[string]string{}, lines[parsedSearch](t, "questions.jsonl")
	for _, e := range entries {
		keys[e.Content] = e.Key
	}
	n.add(entries)
	for _, q := range questions {
		for _, content := range n.find(memorydb.Query{Search: q.Question, Page: store.Page{Limit: first}}) {
			if slices.Contains(q.Evidence, keys[content]) {
				mean += 1 / float64(len(q.Evidence)*len(questions))
			}
		}
	}
	return mean
}

// The entries and questions in testdata were written and labelled by a model, which had not seen the search.
func TestRecallAtTen(t *testing.T) {
	entries := lines[memory.Entry](t, "entries.jsonl")
	with, reachable := recall(t, slices.Clone(entries), 10), recall(t, slices.Clone(entries), len(entries))
	for i := range entries {
		entries[i].SessionID = ""
	}
	without := recall(t, entries, 10)
	t.Logf("recall at ten on %d model-labelled entries: %.3f, and %.3f without sessions; %.3f shares any word with its question", len(entries), with, without, reachable)
	if with < 0.52 || without < 0.44 || with <= without {
		t.Error("recall is below its floor of 0.52, or 0.44 without sessions, or sessions no longer help")
	}
}

// BenchmarkScale makes entries of 30 words. Five in six are drawn from the test entries' running text, so that the questions'
// words are as common as they are there, and the rest from a million rare ones.
func BenchmarkScale(b *testing.B) {
	var words []string
	for _, e := range lines[memory.Entry](b, "entries.jsonl") {
		words = append(words, strings.Fields(e.Content)...)
	}
	n, random, questions, size := notes{b, openSQLite(b)}, rand.New(rand.NewPCG(1, 1)), lines[parsedSearch](b, "questions.jsonl"), 0
	next := func() memory.Spec {
		var content []string
		for range 5 {
			for range 5 {
				content = append(content, words[random.IntN(len(words))])
			}
			content = append(content, fmt.Sprint("x", random.IntN(1_000_000)))
		}
		size++
		return memory.Spec{Content: strings.Join(content, " "), SessionID: fmt.Sprint("s", size/20+random.IntN(3))}
	}
	for _, target := range []int{1000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(target), func(b *testing.B) {
			for size < target {
				rows := make([]memory.Entry, min(1000, target-size))
				for i := range rows {
					spec := next()
					rows[i] = memory.Entry{Content: spec.Content, SessionID: spec.SessionID}
				}
				n.add(rows)
			}
			query := func(filter memorydb.Filter) func(int) {
				return func(i int) {
					n.find(memorydb.Query{Search: questions[i%len(questions)].Question, Filter: filter, Page: store.Page{Limit: 10}})
				}
			}
			timed(b, "query", query(memorydb.Filter{}))
			timed(b, "query in a namespace", query(inDefault))
			timed(b, "store", func(int) { n.store(next()) })
		})
	}
}

func timed(b *testing.B, name string, do func(i int)) {
	b.Helper()
	b.Run(name, func(b *testing.B) {
		var took []float64
		for i := 0; b.Loop(); i++ {
			began := time.Now()
			do(i)
			took = append(took, time.Since(began).Seconds()*1000)
		}
		slices.Sort(took)
		b.ReportMetric(took[len(took)/2], "p50-ms")
		b.ReportMetric(took[len(took)*95/100], "p95-ms")
	})
}
