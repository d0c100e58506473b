package memorydb

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/fulltext"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/memory"
)

func search(tx *store.Tx, s fulltext.Search, namespace string, where store.Where, history bool, page store.Page) (found []*memory.Entry, total int, err error) {
	r, err := rank(tx, allBlocks, s.Words, history)
	if err == nil && where.SQL() != "" {
		err = r.keepWhere(true, where)
	}
	if err == nil && namespace != "" {
		err = r.keepNamespace(namespace)
	}
	if err == nil {
		err = r.keepPhrases(&s.Phrases)
	}
	if err != nil {
		return nil, 0, fault.Wrap(err, "cannot search the memory")
	}
	found, err = r.page(page)
	return found, len(r.matched), err
}

// keep narrows the matches to those that are, or are not, among some slots.
func (r *ranking) keep(among bool, slots iter.Seq[int]) {
	listed := make([]bool, r.cells.size)
	for slot := range slots {
		listed[slot] = true
	}
	r.matched = slices.DeleteFunc(r.matched, func(slot int) bool { return listed[slot] != among })
}

// keepWhere is keep for an SQL condition. It reads the numbers as one string, which is several times faster than a row for each.
func (r *ranking) keepWhere(among bool, where store.Where) error {
	if len(r.matched) == 0 {
		return nil
	}
	list, err := store.Value[string](r.tx, "SELECT COALESCE(STRING_AGG(CAST(seq AS TEXT), ' '), '') FROM entries"+where.SQL(), where.Args...)
	if err != nil || list == "" && !among {
		return err
	}
	r.keep(among, func(yield func(int) bool) {
		for field := range strings.FieldsSeq(list) {
			seq, _ := strconv.Atoi(field)
			if slot := r.cells.slot(seq); slot >= 0 && !yield(slot) {
				return
			}
		}
	})
	return nil
}

// keepNamespace keeps the matches in a namespace. If few entries are outside it, it reads those instead, which is faster.
func (r *ranking) keepNamespace(namespace string) error {
	var inside, outside store.Where
	inside.Equal("namespace", namespace)
	outside.And("(namespace < ? OR namespace > ?)", namespace, namespace)
	few := max(blockSize, r.cells.size) / 5
	n, err := store.Value[int](r.tx, "SELECT COUNT(*) FROM (SELECT 1 FROM entries"+outside.SQL()+" LIMIT ?) AS others", namespace, namespace, few)
	if err != nil {
		return err
	} else if n < few {
		return r.keepWhere(false, outside)
	}
	return r.keepWhere(true, inside)
}

// top returns the n matches that score highest, the newer first among equals.
func (r *ranking) top(n int) (top []int) {
	order := func(a, b int) int { return cmp.Or(cmp.Compare(r.scores[b], r.scores[a]), b-a) }
	var cut float32
	for _, slot := range r.matched {
		if r.scores[slot] < cut {
			continue
		}
		top = append(top, slot)
		if len(top) > 2*n+100 {
			slices.SortFunc(top, order)
			top, cut = top[:n], r.scores[top[n-1]]
		}
	}
	slices.SortFunc(top, order)
	return top[:min(n, len(top))]
}

// entry reads a match, with its score.
func (r *ranking) entry(slot int) (*memory.Entry, error) {
	e, err := entryAt(r.tx, r.cells.seq(slot))
	if err != nil {
		return nil, err
	}
	e.Score, _ = strconv.ParseFloat(strconv.FormatFloat(float64(r.scores[slot]), 'g', 4, 32), 64)
	return e, nil
}

// page returns some of the matches, the best first.
func (r *ranking) page(page store.Page) ([]*memory.Entry, error) {
	found := []*memory.Entry{}
	if page.Offset >= len(r.matched) {
		return found, nil
	}
	for _, slot := range r.top(page.Offset + page.Size())[page.Offset:] {
		e, err := r.entry(slot)
		if err != nil {
			return nil, err
		}
		found = append(found, e)
	}
	return found, nil
}
