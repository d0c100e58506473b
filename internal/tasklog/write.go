// Package tasklog keeps what an attempt printed, in bounded space.
//
// A log is a folder of segments, each named by the offset of its first byte.
// The first segment holds the beginning. Later ones are small, and the oldest
// of them is removed as a new one is begun, so offsets never change.
package tasklog

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"sync"
)

const (
	headSize     = 8 << 20
	segmentSize  = 1 << 20
	tailSegments = 8 // whole ones, besides the one being written
)

// Folder holds the logs of all tasks.
type Folder string

func (f Folder) dir(taskID string, attempt int) string {
	return filepath.Join(string(f), taskID, strconv.Itoa(attempt))
}

// Remove deletes the logs of all of a task's attempts.
func (f Folder) Remove(taskID string) error { return os.RemoveAll(filepath.Join(string(f), taskID)) }

// Writer appends to one attempt's log. It is safe for concurrent use. A log
// that cannot be written must not fail the work, so only Close reports errors.
type Writer struct {
	dir string

	mu          sync.Mutex // guards the fields below
	file        *os.File
	offset, end int64 // of the next byte, and of the open segment's end
	err         error
}

// Writer returns the writer of an attempt's log. Nothing is created until there is something to write.
func (f Folder) Writer(taskID string, attempt int) *Writer {
	return &Writer{dir: f.dir(taskID, attempt)}
}

// resume goes on from the end of a log that exists, as when the attempt's work is merged.
func (w *Writer) resume() error {
	list, err := segments(w.dir)
	if len(list) == 0 {
		return err
	}
	last := list[len(list)-1]
	if w.offset, w.end = last.end, last.start+segmentSize; last.start == 0 {
		w.end = headSize
	}
	w.file, err = os.OpenFile(segmentPath(w.dir, last.start), os.O_WRONLY|os.O_APPEND, 0o600)
	return err
}

func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for rest := p; len(rest) > 0 && w.err == nil; {
		if w.offset == w.end {
			w.err = w.nextSegment()
			continue
		}
		var n int
		n, w.err = w.file.Write(rest[:min(int64(len(rest)), w.end-w.offset)])
		rest, w.offset = rest[n:], w.offset+int64(n)
	}
	return len(p), nil
}

func (w *Writer) nextSegment() (err error) {
	if w.file == nil {
		if err := w.resume(); err != nil || w.file != nil {
			return err
		}
		w.end, err = headSize, os.MkdirAll(w.dir, 0o700)
	} else {
		w.end, err = w.offset+segmentSize, w.file.Close()
	}
	if expired := w.offset - (tailSegments+1)*segmentSize; err == nil && expired >= headSize {
		err = os.Remove(segmentPath(w.dir, expired))
	}
	if err == nil {
		w.file, err = os.OpenFile(segmentPath(w.dir, w.offset), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	}
	return err
}

// Close ends the log, and returns the first error in writing it.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.err
	if w.file != nil {
		err = cmp.Or(err, w.file.Close())
	}
	w.err = os.ErrClosed
	return err
}

func segmentPath(dir string, offset int64) string {
	return filepath.Join(dir, strconv.FormatInt(offset, 10))
}
