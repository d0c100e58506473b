package memorydb

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fulltext"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/memory"
)

// Entries are numbered from 0, and cut into blocks. A block has a cell for each of its entries, and for each term a row of postings.
// So a store touches only the last block, however large the memory is, and a search reads a row for a thousand entries.
// Both are text of fixed width in base 64, which either database can append to.
const (
	blockSize = 1024
	// A cell is the entry's state, its length in terms (2 digits), and the distance to the previous entry of its session (4).
	cellWidth = 7
	// A posting is the entry's place in the block (2), and how often it has the term (1).
	postingWidth = 3
)

// The states of an entry.
const (
	stateCurrent    = 'C'
	stateSuperseded = 'E' // by a later version
	stateDeleted    = 'G'
)

// appendNumber appends n as width digits, or the largest number that fits.
func appendNumber(out []byte, n, width int) []byte {
	n = min(n, 1<<(6*width)-1)
	for shift := 6 * (width - 1); shift >= 0; shift -= 6 {
		out = append(out, '0'+byte(n>>shift&63))
	}
	return out
}

func parseNumber(s string) (n int) {
	for i := range len(s) {
		n = n<<6 | int(s[i]-'0')
	}
	return n
}

// indexer buffers what a transaction adds to the last block, to write it in few statements.
type indexer struct {
	tx *store.Tx
	// next is the number of the next entry, or -1 until that has been read.
	next     int
	cells    []byte
	notes    int
	postings map[string][]byte
	// removed is how many bytes of text the transaction has deleted.
	removed int
}

// add indexes an entry and returns its number. The caller inserts its row before it adds another, and calls flush at the end.
func (x *indexer) add(e *memory.Entry) (seq int, err error) {
	if x.next < 0 {
		x.next, err = store.Value[int](x.tx, fmt.Sprintf("SELECT block * %d + LENGTH(cells) / %d FROM blocks ORDER BY block DESC LIMIT 1", blockSize, cellWidth))
	} else if x.next%blockSize == 0 {
		err = x.flush()
	}
	var before []int
	if err == nil && e.SessionID != "" {
		before, err = store.Column[int](x.tx, "SELECT seq FROM entries WHERE session_id = ? ORDER BY seq DESC LIMIT 1", e.SessionID)
	}
	seq, back := x.next, 0
	if len(before) > 0 && seq-before[0] < 1<<24 {
		back = seq - before[0]
	}
	counts, length := fulltext.Frequencies(indexedText(e))
	for term, frequency := range counts {
		x.postings[term] = appendNumber(appendNumber(x.postings[term], seq%blockSize, 2), frequency, 1)
	}
	x.cells = appendNumber(appendNumber(append(x.cells, stateCurrent), length, 2), back, 4)
	x.next++
	x.notes += store.BoolToInt(e.Namespace != Summaries)
	return seq, err
}

func (x *indexer) flush() error {
	if len(x.cells) == 0 {
		return nil
	}
	block := (x.next - 1) / blockSize
	err := x.tx.Exec(`INSERT INTO blocks (block, cells, notes) VALUES (?, ?, ?)
		ON CONFLICT (block) DO UPDATE SET cells = blocks.cells || excluded.cells, notes = blocks.notes + excluded.notes`, block, string(x.cells), x.notes)
	if err == nil {
		err = writePostings(x.tx, block, x.postings, "postings.list || excluded.list")
	}
	x.cells, x.notes, x.postings = nil, 0, map[string][]byte{}
	return err
}

// rowsAtOnce is how many rows one statement names.
const rowsAtOnce = 64

// writePostings writes each term's list. onConflict is the SQL for the list of a term that the block has already.
func writePostings(tx *store.Tx, block int, lists map[string][]byte, onConflict string) error {
	for terms := range slices.Chunk(slices.Sorted(maps.Keys(lists)), rowsAtOnce) {
		args := make([]any, 0, 3*len(terms))
		for _, term := range terms {
			args = append(args, block, term, string(lists[term]))
		}
		err := tx.Exec("INSERT INTO postings (block, term, list) VALUES (?, ?, ?)"+strings.Repeat(", (?, ?, ?)", len(terms)-1)+
			" ON CONFLICT (block, term) DO UPDATE SET list = "+onConflict, args...)
		if err != nil {
			return err
		}
	}
	return nil
}

// inList returns the SQL and the arguments of an IN list, after some other arguments.
// It repeats the last value up to a multiple of eight, so that there are few statements to prepare.
func inList[T string | int](values []T, before ...any) (sql string, args []any) {
	size := (len(values) + 7) / 8 * 8
	args = slices.Grow(before, size)
	for i := range size {
		args = append(args, values[min(i, len(values)-1)])
	}
	return "IN (?" + strings.Repeat(", ?", size-1) + ")", args
}

func (x *indexer) setState(seq int, state byte) error {
	if pending := seq - (x.next - len(x.cells)/cellWidth); len(x.cells) > 0 && pending >= 0 {
		x.cells[pending*cellWidth] = state
		return nil
	}
	at := seq % blockSize * cellWidth
	return x.tx.Exec("UPDATE blocks SET cells = SUBSTR(cells, 1, CAST(? AS INTEGER)) || ? || SUBSTR(cells, CAST(? AS INTEGER)) WHERE block = ?",
		at, string(state), at+2, seq/blockSize)
}

func indexedText(e *memory.Entry) string {
	return e.Key + "\n" + strings.Join(e.Tags, "\n") + "\n" + e.Content
}
