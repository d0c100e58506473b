package memorydb

import (
	"iter"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fulltext"
	"github.com/claudeflow/claude-flow/internal/store"
)

// postingsRow lists where one term occurs in one block.
type postingsRow struct {
	term  string
	block int
	list  string
}

func postingsRowFields(r *postingsRow) []any { return []any{&r.term, &r.block, &r.list} }

// postings are the rows that a search has read, by term.
type postings map[string][]postingsRow

func (p postings) count() (n int) {
	for _, rows := range p {
		for _, row := range rows {
			n += len(row.list) / postingWidth
		}
	}
	return n
}

// selectPostings wants a condition on p.term after it, and the two numbers of cells.bounds. The join makes one lookup in each block.
const selectPostings = `SELECT p.term, p.block, p.list FROM blocks b CROSS JOIN postings p
	WHERE b.block >= ? AND (b.block >= ? OR b.notes > 0) AND p.block = b.block AND `

// readPostings reads the rows of some terms, and of all terms in some ranges, in the blocks whose cells have been read.
func readPostings(tx *store.Tx, c *cells, terms []string, ranges []fulltext.Range) (postings, error) {
	const rangesAtOnce = 8
	all := postings{}
	first, unbroken := c.bounds()
	read := func(query string, args []any) error {
		rows, err := store.Rows(tx, postingsRowFields, query, args...)
		for _, row := range rows {
			all[row.term] = append(all[row.term], row)
		}
		return err
	}
	terms = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(terms))), func(term string) bool {
		return slices.ContainsFunc(ranges, func(r fulltext.Range) bool { return r.Has(term) })
	})
	for some := range slices.Chunk(terms, rowsAtOnce) {
		list, args := inList(some, first, unbroken)
		if err := read(selectPostings+"p.term "+list, args); err != nil {
			return nil, err
		}
	}
	const inRange = selectPostings + "p.term >= ? AND p.term < ?" // the column sorts by bytes in both databases
	for some := range slices.Chunk(disjoint(ranges), rangesAtOnce) {
		args := make([]any, 0, 4*len(some))
		for _, r := range some {
			args = append(args, first, unbroken, r.From, r.To)
		}
		if err := read(inRange+strings.Repeat(" UNION ALL "+inRange, len(some)-1), args); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// disjoint joins the ranges that overlap, so that no row is read twice.
func disjoint(ranges []fulltext.Range) (joined []fulltext.Range) {
	for _, r := range slices.SortedFunc(slices.Values(ranges), func(a, b fulltext.Range) int { return strings.Compare(a.From, b.From) }) {
		if last := len(joined) - 1; last >= 0 && r.From < joined[last].To {
			joined[last].To = max(joined[last].To, r.To)
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}

// occurrences yields the slot of each entry in some rows, and how often it has the row's term. Deleted entries may be among them.
func (c *cells) occurrences(rows []postingsRow) iter.Seq2[int, int] {
	return func(yield func(slot, frequency int) bool) {
		for _, row := range rows {
			first := c.firstSlot[row.block]
			for list := row.list; list != ""; list = list[postingWidth:] {
				if !yield(first+parseNumber(list[:2]), parseNumber(list[2:3])) {
					return
				}
			}
		}
	}
}
