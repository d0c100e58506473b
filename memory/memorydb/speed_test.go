package memorydb_test

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

// cpuMillis returns the processor time that the process spends in a call, which other load on the machine hardly changes.
func cpuMillis(b *testing.B, do func()) float64 {
	b.Helper()
	var before, after syscall.Rusage
	testkit.OK(b, syscall.Getrusage(syscall.RUSAGE_SELF, &before))
	do()
	testkit.OK(b, syscall.Getrusage(syscall.RUSAGE_SELF, &after))
	return float64(after.Utime.Nano()+after.Stime.Nano()-before.Utime.Nano()-before.Stime.Nano()) / 1e6
}

func loopWithCPU(b *testing.B, do func(i int)) {
	b.Helper()
	b.ReportAllocs()
	spent := cpuMillis(b, func() {
		for i := 0; b.Loop(); i++ {
			do(i)
		}
	})
	b.ReportMetric(spent/float64(b.N), "cpu-ms/op")
}

// BenchmarkPhrase is the worst case at 20,000 entries: all have the phrase's words, so all are read.
func BenchmarkPhrase(b *testing.B) {
	n, texts, rows := notes{b, openSQLite(b)}, lines[memory.Entry](b, "entries.jsonl"), make([]memory.Entry, 20_000)
	for i := range rows {
		rows[i].Content = texts[i%len(texts)].Content + " That is one of the things to keep in mind."
	}
	n.add(rows)
	for name, phrase := range map[string]string{"in all": `"of the"`, "in few": `"to the"`} {
		b.Run(name, func(b *testing.B) {
			loopWithCPU(b, func(int) { n.find(memorydb.Query{Search: phrase, Page: store.Page{Limit: 10}}) })
		})
	}
}

// distinctWords returns about size bytes in which no word comes twice.
func distinctWords(size int) string {
	var words strings.Builder
	for i := int64(0); words.Len() < size-10; i++ {
		words.WriteString("q" + strconv.FormatInt(i, 36) + " ")
	}
	return words.String()
}

// BenchmarkDeleteHugeEntry reports the write that deletes 1 MiB of distinct words, and the longest of the sweeps that follow.
func BenchmarkDeleteHugeEntry(b *testing.B) {
	n := notes{b, openSQLite(b)}
	longest := map[string]float64{}
	measure := func(name string, change func(*store.Tx) error) {
		began := time.Now()
		spent := cpuMillis(b, func() { testkit.OK(b, n.db.Write(b.Context(), change)) })
		longest[name+"-ms"] = max(longest[name+"-ms"], time.Since(began).Seconds()*1000)
		longest[name+"-cpu-ms"] = max(longest[name+"-cpu-ms"], spent)
	}
	for b.Loop() {
		id := n.store(memory.Spec{Content: distinctWords(1 << 20)}).ID
		measure("delete", func(tx *store.Tx) error {
			_, err := memorydb.Delete(tx, id)
			return err
		})
		for more := true; more; {
			measure("sweep", func(tx *store.Tx) (err error) {
				more, err = memorydb.Sweep(tx, time.Time{})
				return err
			})
		}
	}
	for unit, value := range longest {
		b.ReportMetric(value, unit)
	}
}

// BenchmarkRelevant finds the notes for a prompt among the summaries of 10,000 tasks.
func BenchmarkRelevant(b *testing.B) {
	n, questions, rows := notes{b, openSQLite(b)}, lines[parsedSearch](b, "questions.jsonl"), make([]memory.Entry, 10_000)
	for i := range rows {
		rows[i] = memory.Entry{Namespace: memorydb.Summaries, Key: fmt.Sprint("task_0", i), Content: questions[i%len(questions)].Question + "\nThe task completed, not verified"}
	}
	n.add(rows)
	loopWithCPU(b, func(i int) {
		_, err := store.View(b.Context(), n.db, func(tx *store.Tx) ([]*memory.Entry, error) {
			return memorydb.Relevant(tx, questions[i%len(questions)].Question, []string{"own"})
		})
		testkit.OK(b, err)
	})
}
