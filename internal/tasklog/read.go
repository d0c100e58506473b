package tasklog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// pageSize is about what a model should be handed at once.
const pageSize = 10_000

// Page is part of a log.
type Page struct {
	Text string
	Next int64 // the offset to read from next
	More bool  // there is already more after Next
}

type segment struct{ start, end int64 }

func segments(dir string) ([]segment, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var list []segment
	for _, entry := range entries {
		start, _ := strconv.ParseInt(entry.Name(), 10, 64)
		if info, err := entry.Info(); err == nil { // else it has just been removed
			list = append(list, segment{start, start + info.Size()})
		}
	}
	slices.SortFunc(list, func(a, b segment) int { return cmp.Compare(a.start, b.start) })
	return list, err
}

// Read returns the page of an attempt's log that begins at offset.
func (f Folder) Read(taskID string, attempt int, offset int64) (Page, error) {
	dir := f.dir(taskID, attempt)
	list, err := segments(dir)
	if err != nil {
		return Page{}, err
	}
	return read(dir, list, offset, pageSize)
}

// Tail returns up to the given number of lines from the end of an attempt's log, and at most ten pages of them.
func (f Folder) Tail(taskID string, attempt, lines int) (Page, error) {
	dir := f.dir(taskID, attempt)
	list, err := segments(dir)
	if len(list) == 0 {
		return Page{}, err
	}
	const limit = 10 * pageSize
	page, err := read(dir, list, max(0, list[len(list)-1].end-limit), limit)
	all := slices.Collect(strings.Lines(page.Text))
	page.Text = strings.Join(all[max(0, len(all)-lines):], "")
	return page, err
}

func read(dir string, list []segment, offset, limit int64) (Page, error) {
	var data []byte
	more := false
	for _, s := range list {
		if s.end <= offset {
			continue
		}
		if limit == 0 {
			more = true
			break
		}
		file, err := os.Open(segmentPath(dir, s.start))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return Page{}, err
		}
		if s.start > offset {
			data = fmt.Appendf(data, "\n… [%d bytes left out] …\n", s.start-offset)
			offset = s.start
		}
		part, err := io.ReadAll(io.NewSectionReader(file, offset-s.start, min(limit, s.end-offset)))
		if err := cmp.Or(err, file.Close()); err != nil {
			return Page{}, err
		}
		data, offset, limit = append(data, part...), offset+int64(len(part)), limit-int64(len(part))
		more = offset < s.end
	}
	// A character that the page's end cuts in two goes whole to the next page.
	for back := 1; more && back < utf8.UTFMax && back <= len(data); back++ {
		if cut := len(data) - back; utf8.RuneStart(data[cut]) && !utf8.FullRune(data[cut:]) {
			data, offset = data[:cut], offset-int64(back)
			break
		}
	}
	return Page{Text: string(data), Next: offset, More: more}, nil
}
