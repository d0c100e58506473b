package memorydb

import (
	"maps"
	"slices"

	"github.com/claudeflow/claude-flow/internal/fulltext"
	"github.com/claudeflow/claude-flow/internal/store"
)

// These bound how long a deletion holds the writer.
const (
	// maxRemovedAtOnce is how many bytes of text a transaction takes out of the index itself. It leaves the rest to purge.
	maxRemovedAtOnce = 8 << 10
	// purgeBatch is how many rows of postings one purge reads.
	purgeBatch = 2000
)

// remove marks an entry's cell as deleted, so that no search finds it, and takes the words of its text out of the index, now or by purge.
// The cell stays, to link its neighbours in the session.
func (x *indexer) remove(seq int, text string) error {
	if err := x.flush(); err != nil {
		return err
	}
	if err := x.setState(seq, stateDeleted); err != nil {
		return err
	}
	block := seq / blockSize
	if x.removed += len(text); x.removed > maxRemovedAtOnce {
		return x.tx.Exec("INSERT INTO purges (block, after_term) VALUES (?, '') ON CONFLICT DO NOTHING", block)
	}
	counts, _ := fulltext.Frequencies(text)
	for terms := range slices.Chunk(slices.Sorted(maps.Keys(counts)), rowsAtOnce) {
		in, args := inList(terms, block)
		rows, err := store.Rows(x.tx, postingsRowFields, "SELECT term, block, list FROM postings WHERE block = ? AND term "+in, args...)
		if err != nil {
			return err
		}
		if err := dropPostings(x.tx, block, rows, func(place int) bool { return place == seq%blockSize }); err != nil {
			return err
		}
	}
	return nil
}

// purge takes the postings of deleted entries out of the next rows of a block that has some, and reports whether there was such a block.
// A pass over a block is finished before the next begins, so that later deletions cannot keep it from the last terms.
func purge(tx *store.Tx) (more bool, err error) {
	type pass struct {
		block int
		after string
	}
	passes, err := store.Rows(tx, func(p *pass) []any { return []any{&p.block, &p.after} },
		"SELECT block, after_term FROM purges WHERE block = (SELECT MIN(block) FROM purges) ORDER BY after_term DESC LIMIT 1")
	if len(passes) == 0 || err != nil {
		return false, err
	}
	block, after := passes[0].block, passes[0].after
	cells, err := store.Value[string](tx, "SELECT cells FROM blocks WHERE block = ?", block)
	if err != nil {
		return false, err
	}
	rows, err := store.Rows(tx, postingsRowFields, "SELECT term, block, list FROM postings WHERE block = ? AND term > ? ORDER BY term LIMIT ?", block, after, purgeBatch)
	if err != nil {
		return false, err
	}
	if err := dropPostings(tx, block, rows, func(place int) bool { return cells[place*cellWidth] == stateDeleted }); err != nil {
		return false, err
	}
	if len(rows) < purgeBatch {
		return true, tx.Exec("DELETE FROM purges WHERE block = ? AND after_term = ?", block, after)
	}
	return true, tx.Exec("UPDATE purges SET after_term = ? WHERE block = ? AND after_term = ?", rows[len(rows)-1].term, block, after)
}

// dropPostings rewrites some rows of a block without the entries at some places in it, and deletes the rows that become empty.
func dropPostings(tx *store.Tx, block int, rows []postingsRow, drop func(place int) bool) error {
	shortened, emptied := map[string][]byte{}, []string{}
	for _, row := range rows {
		var kept []byte
		for list := row.list; list != ""; list = list[postingWidth:] {
			if !drop(parseNumber(list[:2])) {
				kept = append(kept, list[:postingWidth]...)
			}
		}
		if len(kept) == 0 {
			emptied = append(emptied, row.term)
		} else if len(kept) < len(row.list) {
			shortened[row.term] = kept
		}
	}
	for terms := range slices.Chunk(emptied, rowsAtOnce) {
		in, args := inList(terms, block)
		if err := tx.Exec("DELETE FROM postings WHERE block = ? AND term "+in, args...); err != nil {
			return err
		}
	}
	return writePostings(tx, block, shortened, "excluded.list")
}
