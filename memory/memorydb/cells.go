package memorydb

import (
	"github.com/claudeflow/claude-flow/internal/store"
)

// scope selects the blocks that a search reads.
type scope string

const (
	allBlocks scope = "b.block >= 0"
	// notesAndRecent leaves out the blocks that hold only summaries of old tasks, so that starting a task does not slow down as those grow.
	notesAndRecent scope = "(b.notes > 0 OR b.block >= (SELECT MAX(block) - 1 FROM blocks))"
)

// cells are those of the blocks in a scope. A search numbers their entries by slot: in order, with no gap for a block that is out of scope.
type cells struct {
	// blocks has a block for each blockSize slots, and firstSlot the first slot of each block by its number.
	blocks    []blockCells
	firstSlot map[int]int
	// size is the number of slots, and notes how many of their entries were not stored as summaries.
	size, notes int
}

type blockCells struct {
	number, notes int
	cells         string
}

func readCells(tx *store.Tx, in scope) (*cells, error) {
	blocks, err := store.Rows(tx, func(b *blockCells) []any { return []any{&b.number, &b.notes, &b.cells} },
		"SELECT block, notes, cells FROM blocks b WHERE "+string(in)+" ORDER BY block")
	c := &cells{blocks: blocks, firstSlot: make(map[int]int, len(blocks))}
	for i, b := range blocks {
		c.firstSlot[b.number] = i * blockSize
		c.size, c.notes = i*blockSize+len(b.cells)/cellWidth, c.notes+b.notes
	}
	return c, err
}

// bounds returns the first block in scope, and the one from which all are. Between the two, those with notes are.
func (c *cells) bounds() (first, unbroken int) {
	i := len(c.blocks) - 1
	for i > 0 && c.blocks[i-1].number == c.blocks[i].number-1 {
		i--
	}
	return c.blocks[0].number, c.blocks[i].number
}

// slot returns an entry's slot, or -1 if it is out of scope.
func (c *cells) slot(seq int) int {
	if seq < c.size && c.blocks[seq/blockSize].number == seq/blockSize { // no block before it is left out
		return seq
	}
	if first, inScope := c.firstSlot[seq/blockSize]; inScope {
		return first + seq%blockSize
	}
	return -1
}

func (c *cells) seq(slot int) int { return c.blocks[slot/blockSize].number*blockSize + slot%blockSize }

func (c *cells) of(slot int) string {
	return c.blocks[slot/blockSize].cells[slot%blockSize*cellWidth:][:cellWidth]
}

func (c *cells) state(slot int) byte { return c.blocks[slot/blockSize].cells[slot%blockSize*cellWidth] }

func (c *cells) length(slot int) int { return parseNumber(c.of(slot)[1:3]) }

// current returns how many entries are current, and their average length.
func (c *cells) current() (entries, averageLength float32) {
	count, length := 0, 0
	for _, b := range c.blocks {
		for rest := b.cells; rest != ""; rest = rest[cellWidth:] {
			if rest[0] == stateCurrent {
				count, length = count+1, length+parseNumber(rest[1:3])
			}
		}
	}
	return float32(count), float32(max(1, length)) / float32(max(1, count))
}

// follows reports whether an entry was stored after another of its session.
func (c *cells) follows(slot int) bool { return c.of(slot)[3:] != noPrevious }

// noPrevious is the distance in the cell of an entry that has no session, or is the first of one.
const noPrevious = "0000"

// link places an entry in its session.
type link struct {
	// first is the slot that stands for the session. previous is that of the last current entry before this one, or -1.
	first, previous int32
}

// links returns a link for each slot. An entry that has no session is the first of its own.
func (c *cells) links() []link {
	links := make([]link, c.size)
	for i, b := range c.blocks {
		for place := range len(b.cells) / cellWidth {
			slot, back := i*blockSize+place, parseNumber(b.cells[place*cellWidth:][3:cellWidth])
			before := slot - back
			if back > place {
				before = c.slot(c.seq(slot) - back)
			}
			switch {
			case back == 0 || before < 0:
				links[slot] = link{int32(slot), -1}
			case c.state(before) == stateCurrent:
				links[slot] = link{links[before].first, int32(before)}
			default:
				links[slot] = links[before]
			}
		}
	}
	return links
}
