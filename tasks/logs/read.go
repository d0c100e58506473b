package logs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
)

// pageSize is about what a model should be handed at once.
const pageSize = 10_000

// Page is part of a log.
type Page struct {
	Text string
	Next int64 // the offset to read from next
	More bool  // there is already more after Next
}

// source is where one attempt's log is kept.
type source interface {
	// pieces returns, in order, at least the pieces that cover limit bytes from offset. It may stop early at a gap.
	pieces(offset, limit int64) ([]Piece, error)
}

// open returns an attempt's log and its end offset. The log is in the store if any of it is, and otherwise in the folder.
// tx is nil for a log that is never in the store.
func (f Folder) open(tx *store.Tx, taskID string, attempt int) (source, int64, error) {
	if tx != nil {
		if end, err := End(tx, taskID, attempt); err != nil || end > 0 {
			return storedLog{tx, taskID, attempt}, end, err
		}
	}
	log, err := openFiles(f.dir(taskID, attempt))
	if len(log.segments) == 0 {
		return log, 0, err
	}
	return log, log.segments[len(log.segments)-1].end, err
}

// Read returns the page of an attempt's log that begins at offset. size is its most bytes, or 0 for as many as a model should get.
func (f Folder) Read(tx *store.Tx, taskID string, attempt int, offset, size int64) (Page, error) {
	log, end, err := f.open(tx, taskID, attempt)
	if err != nil {
		return Page{}, err
	}
	return read(log, offset, cmp.Or(size, pageSize), end)
}

// Tail returns up to the given number of lines from the end of an attempt's log, and at most ten pages of them.
func (f Folder) Tail(tx *store.Tx, taskID string, attempt, lines int) (Page, error) {
	const limit = 10 * pageSize
	log, end, err := f.open(tx, taskID, attempt)
	if err != nil {
		return Page{}, err
	}
	page, err := read(log, max(0, end-limit), limit, end)
	all := slices.Collect(strings.Lines(page.Text))
	page.Text = strings.Join(all[max(0, len(all)-lines):], "")
	return page, err
}

func read(log source, offset, limit, end int64) (Page, error) {
	pieces, err := log.pieces(offset, limit)
	var data []byte
	for _, p := range pieces {
		if limit == 0 {
			break
		} else if p.Start > offset {
			data = fmt.Appendf(data, "\n… [%d bytes left out] …\n", p.Start-offset)
			offset = p.Start
		}
		part := p.Data[min(offset, p.end())-p.Start:]
		part = part[:min(limit, int64(len(part)))]
		data = append(data, part...)
		offset, limit = offset+int64(len(part)), limit-int64(len(part))
	}
	more := offset < end
	// A character that the page's end cuts in two goes whole to the next page.
	for back := 1; more && limit == 0 && back < utf8.UTFMax && back <= len(data); back++ {
		if cut := len(data) - back; utf8.RuneStart(data[cut]) && !utf8.FullRune(data[cut:]) {
			data, offset = data[:cut], offset-int64(back)
			break
		}
	}
	return Page{Text: string(data), Next: offset, More: more}, fault.Wrap(err, "cannot read the log")
}
