// Package logs keeps what an attempt printed, in bounded space.
//
// A log that other machines write or read is kept in the store, as rows called pieces.
// Any other log is a folder of segment files, each named by the offset of its first byte.
// The first segment holds the head of the log. Later segments are small, and the oldest
// is removed when a new one begins, so offsets never change.
//
// A Writer writes to a folder, and a Relay sends pieces to be stored by Append. Folder.Read and Folder.Tail read either kind.
package logs

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
)

const (
	headSize     = 8 << 20
	segmentSize  = 1 << 20
	tailSegments = 8 // full segments, besides the open one
	tailSize     = tailSegments * segmentSize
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

// resume reopens the last segment of an existing log, as when the attempt's work is merged.
func (w *Writer) resume() error {
	log, err := openFiles(w.dir)
	if len(log.segments) == 0 {
		return err
	}
	last := log.segments[len(log.segments)-1]
	w.offset, w.end = last.end, last.start+segmentSize
	if last.start == 0 {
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
		w.end = headSize
		err = os.MkdirAll(w.dir, 0o700)
	} else {
		w.end = w.offset + segmentSize
		err = w.file.Close()
	}
	if err != nil {
		return err
	}
	if expired := w.offset - (tailSegments+1)*segmentSize; expired >= headSize {
		if err := os.Remove(segmentPath(w.dir, expired)); err != nil {
			return err
		}
	}
	w.file, err = os.OpenFile(segmentPath(w.dir, w.offset), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	return err
}

// Close ends the log, and returns the first error in writing it.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.err
	if w.file != nil {
		if closeErr := w.file.Close(); err == nil {
			err = closeErr
		}
	}
	w.err = os.ErrClosed
	return err
}

func segmentPath(dir string, offset int64) string {
	return filepath.Join(dir, strconv.FormatInt(offset, 10))
}

// fileLog is one attempt's log in a folder.
type fileLog struct {
	dir      string
	segments []segment
}

type segment struct{ start, end int64 }

func openFiles(dir string) (fileLog, error) {
	log := fileLog{dir: dir}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return log, nil
	}
	for _, entry := range entries {
		start, _ := strconv.ParseInt(entry.Name(), 10, 64)
		if info, err := entry.Info(); err == nil { // else it has just been removed
			log.segments = append(log.segments, segment{start, start + info.Size()})
		}
	}
	slices.SortFunc(log.segments, func(a, b segment) int { return cmp.Compare(a.start, b.start) })
	return log, err
}

func (f fileLog) pieces(offset, limit int64) (list []Piece, err error) {
	for _, s := range f.segments {
		if s.end <= offset || limit == 0 {
			continue
		}
		file, err := os.Open(segmentPath(f.dir, s.start))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		p := Piece{Start: max(offset, s.start)}
		data := bytes.NewBuffer(make([]byte, 0, min(limit, s.end-p.Start)+bytes.MinRead))
		_, err = data.ReadFrom(io.NewSectionReader(file, p.Start-s.start, min(limit, s.end-p.Start)))
		p.Data = data.Bytes()
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		list, limit = append(list, p), limit-int64(len(p.Data))
	}
	return list, nil
}
