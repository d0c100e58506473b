package memory

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/store"
)

// The usual constants of BM25: how soon repeating a term stops helping, and how much length counts against an entry.
const (
	saturation = 1.2
	lengthBias = 0.75
)

// index writes the postings in the entry's own transaction, so search and store never disagree.
func index(tx *store.Tx, seq int64, e *Entry) error {
	for _, tag := range e.Tags {
		if err := tx.Exec("INSERT INTO tags (entry, tag) VALUES (?, ?) ON CONFLICT DO NOTHING", seq, strings.ToLower(tag)); err != nil {
			return err
		}
	}
	counts, length := frequencies(e.Key + " " + strings.Join(e.Tags, " ") + " " + e.Content)
	for term, frequency := range counts {
		if err := tx.Exec("INSERT INTO postings (term, live, entry, frequency, length) VALUES (?, 1, ?, ?, ?)", term, seq, frequency, length); err != nil {
			return err
		}
	}
	return tally(tx, 1, int64(length))
}

// retire takes the current entry that fits a condition, if there is one, out of ordinary searches and out of the figures that rank them.
func retire(tx *store.Tx, condition string, args ...any) error {
	seq, err := store.Value[int64](tx, "UPDATE entries SET latest = 0 WHERE latest = 1 AND "+condition+" RETURNING seq", args...)
	if seq == 0 {
		return err
	}
	length, err := store.Value[int64](tx, "UPDATE postings SET live = 0 WHERE entry = ? RETURNING length", seq)
	if err != nil {
		return err
	}
	return tally(tx, -1, -length)
}

func tally(tx *store.Tx, entries, terms int64) error {
	if err := store.Count(tx, "memory.entries", entries); err != nil {
		return err
	}
	return store.Count(tx, "memory.terms", terms)
}

type posting struct {
	entry             int64
	frequency, length float64
}

// search ranks the entries that pass where and hold any of the terms.
func search(tx *store.Tx, terms []string, where store.Where, history bool, page store.Page) ([]*Entry, int, error) {
	totals, err := store.Counters(tx, "memory.")
	if err != nil {
		return nil, 0, err
	}
	entries := float64(totals["entries"])
	averageLength := max(1, float64(totals["terms"])) / max(1, entries)
	where.And("seq = entry AND live >= ? AND term = ?", store.Flag(!history))

	scores := map[int64]float64{}
	for _, term := range terms {
		holders, err := store.Value[float64](tx, "SELECT COUNT(*) FROM postings WHERE term = ? AND live = 1", term)
		if err != nil {
			return nil, 0, err
		}
		postings, err := store.Rows(tx, func(p *posting) []any { return []any{&p.entry, &p.frequency, &p.length} },
			"SELECT entry, frequency, length FROM postings CROSS JOIN entries"+where.SQL(), append(slices.Clip(where.Args), term)...)
		if err != nil {
			return nil, 0, err
		}
		rarity := math.Log(1 + (entries-holders+0.5)/(holders+0.5))
		for _, p := range postings {
			scores[p.entry] += rarity * p.frequency * (saturation + 1) /
				(p.frequency + saturation*(1-lengthBias+lengthBias*p.length/averageLength))
		}
	}

	ranked := slices.SortedFunc(maps.Keys(scores), func(a, b int64) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(b, a))
	})
	ranked = ranked[min(page.Offset, len(ranked)):]
	found := []*Entry{}
	for _, seq := range ranked[:min(page.Size(), len(ranked))] {
		e, err := store.First(store.Docs[Entry](tx, "SELECT doc FROM entries WHERE seq = ?", seq))
		if err != nil {
			return nil, 0, err
		}
		e.Score = scores[seq]
		found = append(found, e)
	}
	return found, len(scores), nil
}
