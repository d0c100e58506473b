package memorydb_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

var locomoPath = flag.String("locomo", "", "the absolute path of data/locomo10.json from github.com/snap-research/LoCoMo")

// conversation is one of the ten in LoCoMo, by Maharana, Lee, Tulyakov, Bansal, Barbieri and Fang (2024), under CC BY-NC 4.0.
type conversation struct {
	Sessions  map[string]json.RawMessage `json:"conversation"`
	Questions []struct {
		Question string
		Evidence []string
		Category int
	} `json:"qa"`
}

// adversarial is the category of the questions that the conversation does not answer.
const adversarial = 5

var turnID = regexp.MustCompile(`D\d+:\d+`)

// turns returns an entry for each turn: its speaker, its words and the caption of its picture. Its id is the turn's.
func (c conversation) turns(t testing.TB) (entries []memory.Entry) {
	t.Helper()
	for i := 1; c.Sessions[fmt.Sprint("session_", i)] != nil; i++ {
		var turns []struct {
			ID            string `json:"dia_id"`
			Caption       string `json:"blip_caption"`
			Speaker, Text string
		}
		session := fmt.Sprint("session_", i)
		testkit.OK(t, json.Unmarshal(c.Sessions[session], &turns))
		for _, turn := range turns {
			entries = append(entries, memory.Entry{ID: turn.ID, SessionID: session, Content: turn.Speaker + ": " + turn.Text + " " + turn.Caption})
		}
	}
	return entries
}

// recalls returns, for each question that has an answer and evidence, the share of that evidence in the first ten results.
func (c conversation) recalls(t testing.TB) (shares []float64) {
	t.Helper()
	n := notes{t, openSQLite(t)}
	n.add(c.turns(t))
	for _, q := range c.Questions {
		evidence := slices.Compact(slices.Sorted(slices.Values(turnID.FindAllString(fmt.Sprint(q.Evidence), -1))))
		if q.Category == adversarial || len(evidence) == 0 {
			continue
		}
		testkit.OK(t, n.db.Read(t.Context(), func(tx *store.Tx) error {
			found, _, err := memorydb.Find(tx, memorydb.Query{Search: q.Question, Page: store.Page{Limit: 10}})
			found = slices.DeleteFunc(found, func(e *memory.Entry) bool { return !slices.Contains(evidence, e.ID) })
			shares = append(shares, float64(len(found))/float64(len(evidence)))
			return err
		}))
	}
	return shares
}

// BenchmarkLoCoMo reports evidence recall at ten. Tune the ranking on the first half of the conversations only.
func BenchmarkLoCoMo(b *testing.B) {
	if *locomoPath == "" {
		b.Skip("give -locomo FILE")
	}
	data, err := os.ReadFile(*locomoPath)
	testkit.OK(b, err)
	var conversations []conversation
	testkit.OK(b, json.Unmarshal(data, &conversations))
	for b.Loop() {
		var halves [2][]float64
		for i, c := range conversations {
			half := 2 * i / len(conversations)
			halves[half] = append(halves[half], c.recalls(b)...)
		}
		all := slices.Concat(halves[0], halves[1])
		b.ReportMetric(float64(len(all)), "questions")
		b.ReportMetric(mean(all), "recall")
		b.ReportMetric(mean(halves[0]), "recall-first-half")
		b.ReportMetric(mean(halves[1]), "recall-second-half")
	}
}

func mean(values []float64) (m float64) {
	for _, v := range values {
		m += v / float64(len(values))
	}
	return m
}
