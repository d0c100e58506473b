package logs

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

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
	// pieces returns, in order, at least those that hold the next limit bytes from an offset, or that end at a gap.
	pieces(offset, limit int64) ([]Piece, error)
}

// withLog calls use with an attempt's log and its end. The log is in the store if any of it is, and else in the folder.
// tx is nil for a log that is never in the store.
func (f Folder) withLog(tx *store.Tx, taskID string, attempt int, use func(log source, end int64) (Page, error)) (Page, error) {
	if tx != nil {
		if end, err := End(tx, taskID, attempt); err != nil {
			return Page{}, err
		} else if end > 0 {
			return use(storedLog{tx, taskID, attempt}, end)
		}
	}
	log, err := openFiles(f.dir(taskID, attempt))
	if err != nil {
		return Page{}, err
	} else if len(log.segments) == 0 {
		return use(log, 0)
	}
	return use(log, log.segments[len(log.segments)-1].end)
}

// Read returns the page of an attempt's log that begins at offset.
func (f Folder) Read(tx *store.Tx, taskID string, attempt int, offset int64) (Page, error) {
	return f.withLog(tx, taskID, attempt, func(log source, end int64) (Page, error) { return read(log, offset, pageSize, end) })
}

// Tail returns up to the given number of lines from the end of an attempt's log, and at most ten pages of them.
func (f Folder) Tail(tx *store.Tx, taskID string, attempt, lines int) (Page, error) {
	const limit = 10 * pageSize
	page, err := f.withLog(tx, taskID, attempt, func(log source, end int64) (Page, error) { return read(log, max(0, end-limit), limit, end) })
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
		data, offset, limit = append(data, part...), offset+int64(len(part)), limit-int64(len(part))
	}
	more := offset < end
	// A character that the page's end cuts in two goes whole to the next page.
	for back := 1; more && limit == 0 && back < utf8.UTFMax && back <= len(data); back++ {
		if cut := len(data) - back; utf8.RuneStart(data[cut]) && !utf8.FullRune(data[cut:]) {
			data, offset = data[:cut], offset-int64(back)
			break
		}
	}
	return Page{Text: string(data), Next: offset, More: more}, err
}
