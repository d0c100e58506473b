package memorydb

import (
	"math"
	"slices"

	"github.com/claudeflow/claude-flow/internal/fulltext"
	"github.com/claudeflow/claude-flow/internal/store"
)

// BenchmarkLoCoMo and TestRecallAtTen measure a change to these.
const (
	// The constants of BM25: how soon repeating a term stops helping, and how much length counts against an entry.
	saturation = 1.2
	lengthBias = 0.3
	// variantWeight is how much a word's variant counts, beside the word itself.
	variantWeight = 0.5
	// sessionWeight is how much the best entry of a session counts for each entry in it.
	sessionWeight = 0.5
)

// neighbourWeights are how much the entries one and two places away in a session count, since a note often shares the subject of the last.
var neighbourWeights = [...]float32{0.5, 0.35}

// ranking holds the entries that match a search, by their slots.
type ranking struct {
	tx      *store.Tx
	cells   *cells
	matched []int
	// local scores count an entry's words and its neighbours'. scores count the best of its session too, and decide the order.
	local, scores []float32
}

// rank scores the entries that hold any of the words and have not expired.
func rank(tx *store.Tx, in scope, words []fulltext.Word, history bool) (*ranking, error) {
	c, err := readCells(tx, in)
	r := &ranking{tx: tx, cells: c}
	if err != nil || c.size == 0 {
		return r, err
	}
	var terms []string
	var ranges []fulltext.Range
	for _, w := range words {
		terms = append(append(terms, w.Term), w.Variants...)
		if w.Range != (fulltext.Range{}) {
			ranges = append(ranges, w.Range)
		}
	}
	found, err := readPostings(tx, c, terms, ranges)
	if err != nil || len(found) == 0 {
		return r, err
	}
	s := scorer{cells: c, history: history, scores: make([]float32, c.size), matched: make([]int, 0, min(found.count(), c.size))}
	s.entries, s.averageLength = c.current()
	for _, w := range words {
		var variants []postingsRow
		for term, rows := range found {
			if w.HasVariant(term) {
				variants = append(variants, rows...)
			}
		}
		s.addWord(found[w.Term], variants)
	}
	r.matched = s.matched
	r.local, r.scores = s.withSessions()
	var past store.Where
	past.And(expiredSQL, tx.Now.UnixMilli(), tx.Now.UnixMilli())
	return r, r.keepWhere(false, past)
}

// scorer adds up each entry's score by its own words, with BM25.
type scorer struct {
	cells                  *cells
	history                bool
	entries, averageLength float32

	scores []float32
	// matched are the slots that have a score.
	matched []int
}

// addWord scores the rows of a word's own term, and of its variants. Those count as one occurrence, and only where the word is absent.
// They are as rare as the word and all its variants together, so that a rare variant cannot outrank the word.
func (s *scorer) addWord(own, variants []postingsRow) {
	containing := 0
	for slot := range s.cells.occurrences(own) {
		containing += store.BoolToInt(s.cells.state(slot) == stateCurrent)
	}
	weight := s.rarity(containing)
	for slot, frequency := range s.cells.occurrences(own) {
		s.add(slot, weight, float32(frequency))
	}
	if len(variants) == 0 {
		return
	}
	counted, others := make([]bool, len(s.scores)), []int{}
	for slot := range s.cells.occurrences(own) {
		counted[slot] = true
	}
	for slot := range s.cells.occurrences(variants) {
		if !counted[slot] {
			counted[slot], others = true, append(others, slot)
			containing += store.BoolToInt(s.cells.state(slot) == stateCurrent)
		}
	}
	weight = variantWeight * s.rarity(containing)
	for _, slot := range others {
		s.add(slot, weight, 1)
	}
}

// rarity is the inverse document frequency.
func (s *scorer) rarity(containing int) float32 {
	return float32(math.Log((float64(s.entries) + 1) / (float64(containing) + 0.5)))
}

func (s *scorer) add(slot int, weight, frequency float32) {
	if state := s.cells.state(slot); state == stateDeleted || state == stateSuperseded && !s.history {
		return
	}
	if s.scores[slot] == 0 {
		s.matched = append(s.matched, slot)
	}
	length := float32(s.cells.length(slot)) / s.averageLength
	s.scores[slot] += weight * frequency * (saturation + 1) / (frequency + saturation*(1-lengthBias+lengthBias*length))
}

// withSessions returns the scores with the neighbours' counted, and with the best of each session counted too. It uses up s.scores.
// That only reorders, since only entries that matched are ever returned.
func (s *scorer) withSessions() (local, final []float32) {
	if !slices.ContainsFunc(s.matched, s.cells.follows) { // each is the best of its session
		for _, slot := range s.matched {
			s.scores[slot] *= 1 + sessionWeight
		}
		return s.scores, s.scores
	}
	local, final = slices.Clone(s.scores), s.scores
	links, best := s.cells.links(), make([]float32, len(s.scores))
	for _, slot := range s.matched {
		if s.cells.state(slot) != stateCurrent {
			continue
		}
		best[links[slot].first] = max(best[links[slot].first], s.scores[slot])
		before := slot
		for _, weight := range neighbourWeights {
			if before = int(links[before].previous); before < 0 {
				break
			}
			local[slot] += weight * s.scores[before]
			local[before] += weight * s.scores[slot]
		}
	}
	for _, slot := range s.matched {
		final[slot] = local[slot] + sessionWeight*max(s.scores[slot], best[links[slot].first])
	}
	return local, final
}
