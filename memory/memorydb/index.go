package memorydb

import (
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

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
	counts, length := termFrequencies(indexedText(e))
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
	for terms := range slices.Chunk(slices.Sorted(maps.Keys(x.postings)), 64) {
		var args []any
		for _, term := range terms {
			args = append(args, block, term, string(x.postings[term]))
		}
		if err == nil {
			err = x.tx.Exec("INSERT INTO postings (block, term, list) VALUES (?, ?, ?)"+strings.Repeat(", (?, ?, ?)", len(terms)-1)+
				" ON CONFLICT (block, term) DO UPDATE SET list = postings.list || excluded.list", args...)
		}
	}
	x.cells, x.notes, x.postings = nil, 0, map[string][]byte{}
	return err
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

// remove takes an entry's words out of the index. Its cell stays, to link its neighbours in the session.
func (x *indexer) remove(seq int, e *memory.Entry) error {
	if err := x.flush(); err != nil {
		return err
	}
	if err := x.setState(seq, stateDeleted); err != nil {
		return err
	}
	counts, _ := termFrequencies(indexedText(e))
	const row = " WHERE block = ? AND term = ?"
	for term := range counts {
		list, err := store.Value[string](x.tx, "SELECT list FROM postings"+row, seq/blockSize, term)
		i, found := sort.Find(len(list)/postingWidth, func(i int) int { return seq%blockSize - parseNumber(list[i*postingWidth:][:2]) })
		if found && len(list) == postingWidth {
			err = x.tx.Exec("DELETE FROM postings"+row, seq/blockSize, term)
		} else if found {
			err = x.tx.Exec("UPDATE postings SET list = ?"+row, list[:i*postingWidth]+list[(i+1)*postingWidth:], seq/blockSize, term)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// scope selects the blocks that a search reads.
type scope string

const (
	allBlocks scope = "b.block >= 0"
	// notesAndRecent leaves out the blocks that hold only summaries of old tasks, so that starting a task does not slow down as those grow.
	notesAndRecent scope = "(b.notes > 0 OR b.block >= (SELECT MAX(block) - 1 FROM blocks))"
)

// cells are those of every block, and empty for one that is out of scope.
type cells []string

func readCells(tx *store.Tx, in scope) (all cells, err error) {
	blocks, err := store.Rows(tx, func(b *blockText) []any { return []any{&b.block, &b.list} }, "SELECT block, cells FROM blocks b WHERE "+string(in))
	for _, b := range blocks {
		all = append(all, make(cells, max(0, b.block+1-len(all)))...)
		all[b.block] = b.list
	}
	return all, err
}

func (c cells) of(seq int) string { return c[seq/blockSize][seq%blockSize*cellWidth:][:cellWidth] }

func (c cells) length(seq int) int { return parseNumber(c.of(seq)[1:3]) }

// previousInSession returns the current entry that comes before one in its session, or -1.
func (c cells) previousInSession(seq int) int {
	for range 100 { // beyond that many versions and deletions, entries are not neighbours
		back := parseNumber(c.of(seq)[3:])
		seq -= back
		if back == 0 || c[seq/blockSize] == "" {
			break
		} else if c.of(seq)[0] == stateCurrent {
			return seq
		}
	}
	return -1
}

// postings are those of one term, by block.
type postings []blockText

// blockText is a block's cells, or its postings of one term.
type blockText struct {
	block int
	list  string
}

func readPostings(tx *store.Tx, in scope, term string) (postings, error) {
	return store.Rows(tx, func(p *blockText) []any { return []any{&p.block, &p.list} },
		"SELECT p.block, p.list FROM blocks b CROSS JOIN postings p WHERE "+string(in)+" AND p.block = b.block AND p.term = ?", term)
}

// all yields each entry's number, and how often it has the term.
func (p postings) all(yield func(seq, frequency int) bool) {
	for _, b := range p {
		for list := b.list; list != ""; list = list[postingWidth:] {
			if !yield(b.block*blockSize+parseNumber(list[:2]), parseNumber(list[2:3])) {
				return
			}
		}
	}
}
