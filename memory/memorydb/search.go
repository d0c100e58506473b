package memorydb

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/memory"
)

const (
	// The usual constants of BM25: how soon repeating a term stops helping, and how much length counts against an entry.
	saturation = 1.2
	lengthBias = 0.75
	// neighbourWeight is how much the entries just before and after count, since a note often shares the subject of the last.
	neighbourWeight = 0.5
)

// ranking scores every entry for a search.
type ranking struct {
	tx    *store.Tx
	scope scope
	cells cells
	// termScores is each entry's score by its own words, and matched are those that have one.
	termScores []float32
	matched    []int
	// scores count the neighbours too.
	scores []float32
}

func (r *ranking) score(terms []string, history bool) error {
	var entries, length float32
	for _, block := range r.cells {
		for ; block != ""; block = block[cellWidth:] {
			if block[0] == stateCurrent {
				entries, length = entries+1, length+float32(parseNumber(block[1:3]))
			}
		}
	}
	average := max(1, length) / max(1, entries)
	r.termScores = make([]float32, len(r.cells)*blockSize)
	for _, term := range terms {
		list, err := readPostings(r.tx, r.scope, term)
		if err != nil {
			return err
		}
		containing := 0.5
		for seq := range list.all {
			if r.cells.of(seq)[0] == stateCurrent {
				containing++
			}
		}
		idf := float32(math.Log((float64(entries) + 1) / containing))
		for seq, n := range list.all {
			if !history && r.cells.of(seq)[0] != stateCurrent {
				continue
			}
			if r.termScores[seq] == 0 {
				r.matched = append(r.matched, seq)
			}
			frequency := float32(n)
			r.termScores[seq] += idf * frequency * (saturation + 1) / (frequency + saturation*(1-lengthBias+lengthBias*float32(r.cells.length(seq))/average))
		}
	}
	return nil
}

// withNeighbours returns the final scores. Neighbours only reorder, since only entries that matched are ever returned.
func (r *ranking) withNeighbours() []float32 {
	scores := slices.Clone(r.termScores)
	for _, seq := range r.matched {
		if before := r.cells.previousInSession(seq); before >= 0 && r.cells.of(seq)[0] == stateCurrent {
			scores[seq] += neighbourWeight * r.termScores[before]
			scores[before] += neighbourWeight * r.termScores[seq]
		}
	}
	return scores
}

// keep narrows the matches to those that are, or are not, among some entries.
func (r *ranking) keep(among bool, entries iter.Seq[int]) {
	listed := make([]bool, len(r.termScores))
	for seq := range entries {
		listed[seq] = true
	}
	r.matched = slices.DeleteFunc(r.matched, func(seq int) bool { return listed[seq] != among })
}

// keepWhere is keep for an SQL condition. It reads the numbers as one string, which is several times faster than a row for each.
func (r *ranking) keepWhere(among bool, where store.Where) error {
	list, err := store.Value[string](r.tx, "SELECT COALESCE(STRING_AGG(CAST(seq AS TEXT), ' '), '') FROM entries"+where.SQL(), where.Args...)
	r.keep(among, func(yield func(int) bool) {
		for field := range strings.FieldsSeq(list) {
			if seq, _ := strconv.Atoi(field); !yield(seq) {
				return
			}
		}
	})
	return err
}

// keepNamespace keeps the matches in a namespace. If few entries are outside it, it reads those instead, which is faster.
func (r *ranking) keepNamespace(namespace string) error {
	var inside, outside store.Where
	inside.Equal("namespace", namespace)
	outside.And("(namespace < ? OR namespace > ?)", namespace, namespace)
	few := len(r.termScores) / 5
	n, err := store.Value[int](r.tx, "SELECT COUNT(*) FROM (SELECT 1 FROM entries"+outside.SQL()+" LIMIT ?) AS others", namespace, namespace, few)
	if err != nil {
		return err
	} else if n < few {
		return r.keepWhere(false, outside)
	}
	return r.keepWhere(true, inside)
}

func (r *ranking) keepPhrases(q parsedSearch) error {
	for _, term := range q.needed {
		list, err := readPostings(r.tx, r.scope, term)
		if err != nil {
			return err
		}
		r.keep(true, func(yield func(int) bool) { list.all(func(seq, _ int) bool { return yield(seq) }) })
	}
	kept := r.matched[:0]
	for _, seq := range r.matched {
		e, err := entryAt(r.tx, seq)
		if err != nil {
			return err
		}
		text := phraseTextOf(indexedText(e))
		if !slices.ContainsFunc(q.phrases, func(phrase phraseText) bool { return !text.contains(phrase) }) {
			kept = append(kept, seq)
		}
	}
	r.matched = kept
	return nil
}

// topN returns the n matches that score highest, the newer first among equals.
func topN(matched []int, scores []float32, n int) (top []int) {
	order := func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), b-a) }
	var cut float32
	for _, seq := range matched {
		if scores[seq] < cut {
			continue
		}
		top = append(top, seq)
		if len(top) > 2*n+100 {
			slices.SortFunc(top, order)
			top, cut = top[:n], scores[top[n-1]]
		}
	}
	slices.SortFunc(top, order)
	return top[:min(n, len(top))]
}

func entryAt(tx *store.Tx, seq int) (*memory.Entry, error) {
	return entryWhere(tx, "seq = ?", seq)
}

// rank scores the entries that hold any of the terms and have not expired.
func rank(tx *store.Tx, in scope, terms []string, history bool) (r *ranking, err error) {
	r = &ranking{tx: tx, scope: in}
	if r.cells, err = readCells(tx, in); err != nil {
		return nil, err
	}
	if err := r.score(terms, history); err != nil {
		return nil, err
	}
	r.scores = r.withNeighbours()
	var past store.Where
	past.And(expiredSQL, tx.Now.UnixMilli(), tx.Now.UnixMilli())
	return r, r.keepWhere(false, past)
}

// page returns some of the matches, the best first.
func (r *ranking) page(page store.Page) ([]*memory.Entry, error) {
	found := []*memory.Entry{}
	if page.Offset >= len(r.matched) {
		return found, nil
	}
	for _, seq := range topN(r.matched, r.scores, page.Offset+page.Size())[page.Offset:] {
		e, err := entryAt(r.tx, seq)
		if err != nil {
			return nil, err
		}
		e.Score, _ = strconv.ParseFloat(strconv.FormatFloat(float64(r.scores[seq]), 'g', 4, 32), 64)
		found = append(found, e)
	}
	return found, nil
}

func search(tx *store.Tx, q parsedSearch, where store.Where, history bool, page store.Page) (found []*memory.Entry, total int, err error) {
	r, err := rank(tx, allBlocks, q.terms, history)
	if err == nil && where.SQL() != "" && len(r.matched) > 0 {
		err = r.keepWhere(true, where)
	}
	if err == nil && q.namespace != "" {
		err = r.keepNamespace(q.namespace)
	}
	if err == nil && len(q.phrases) > 0 {
		err = r.keepPhrases(q)
	}
	if err != nil {
		return nil, 0, fault.Wrap(err, "cannot search the memory")
	}
	found, err = r.page(page)
	return found, len(r.matched), err
}

// Summaries is the namespace of the summaries of agents' ended tasks, keyed by task id.
const Summaries = "tasks"

// Relevant returns the few entries most relevant to a piece of work, without the summaries of the given tasks.
// Notes and summaries have separate quotas, since summaries of similar tasks would crowd out all notes.
func Relevant(tx *store.Tx, work string, tasks []string) ([]*memory.Entry, error) {
	const maxNotes, maxSummaries = 5, 2
	noteRank, err := rank(tx, notesAndRecent, parseSearch(work).terms, false)
	if err != nil {
		return nil, err
	}
	summaryRank := *noteRank
	summaryRank.matched = slices.Clone(noteRank.matched)
	if err := summaryRank.keepNamespace(Summaries); err != nil {
		return nil, err
	}
	noteRank.keep(false, slices.Values(summaryRank.matched))
	notes, err := noteRank.page(store.Page{Limit: maxNotes})
	if err != nil {
		return nil, err
	}
	summaries, err := summaryRank.page(store.Page{Limit: maxSummaries + min(len(tasks), 50)})
	summaries = topScoring(slices.DeleteFunc(summaries, func(e *memory.Entry) bool { return slices.Contains(tasks, e.Key) }), maxSummaries)
	return append(topScoring(notes, maxNotes-len(summaries)), summaries...), err
}

// topScoring returns up to limit entries that score at least a quarter of the best.
func topScoring(found []*memory.Entry, limit int) []*memory.Entry {
	n := 0
	for n < min(limit, len(found)) && found[n].Score >= found[0].Score/4 {
		n++
	}
	return found[:n]
}
