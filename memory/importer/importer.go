// Package importer reads the files that memory is imported from.
//
// A file is checked as a whole, and its rows are spooled to disk meanwhile.
// So a large file takes little memory, and what is imported is what was checked.
// Start at Read. JSON and CSV both become rows, and row.toEntry makes an entry of each.
package importer

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

const (
	maxSize     = 1 << 30
	maxProblems = 20
	// A batch is one transaction, so it is small enough that other writers hardly wait.
	batchRows, batchBytes = 250, 256 << 10
)

var errTooLarge = fault.New(fault.Invalid, "the file is larger than the limit of 1 GiB")

// File holds rows that have all been checked.
type File struct {
	Rows int
	// Oldest is the earliest time that a row has, or when the file was read.
	Oldest   time.Time
	Warnings []string

	ctx           context.Context
	spool         *os.File
	out           *bufio.Writer
	problems      []string
	unknownFields map[string]bool
}

var errStopReading = errors.New("there are enough problems to report")

// Open opens a file that is within the limit, and returns its size.
func Open(path string) (file *os.File, size int64, err error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, 0, fault.New(fault.NotFound, "there is no file %s", path)
	case err == nil && !info.Mode().IsRegular():
		err = fmt.Errorf("%s is %w", path, document.ErrNotAFile)
	case err == nil && info.Size() > maxSize:
		return nil, 0, errTooLarge
	case err == nil:
		if file, err = os.Open(path); err == nil {
			return file, info.Size(), nil
		}
	}
	return nil, 0, fault.New(fault.Invalid, "%v", err)
}

// Read checks a file. format is json, csv, or empty to go by how the file begins. The caller closes the File.
func Read(ctx context.Context, r io.Reader, format string) (*File, error) {
	spool, err := os.CreateTemp("", "claude-flow-import")
	if err != nil {
		return nil, fault.Wrap(err, "cannot spool the rows")
	}
	os.Remove(spool.Name())
	f := &File{Oldest: time.Now(), ctx: ctx, spool: spool, out: bufio.NewWriter(spool), unknownFields: map[string]bool{}}
	limited := &io.LimitedReader{R: r, N: maxSize + 1}
	in := bufio.NewReaderSize(document.UTF8Reader(limited), 64<<10)
	start, _ := in.Peek(1 << 10)
	if start = bytes.TrimSpace(start); len(start) == 0 {
		err = fault.New(fault.Invalid, "the file is empty")
	} else if bytes.HasPrefix(start, []byte("```")) || bytes.HasPrefix(start, []byte("//")) {
		err = f.problem(1, "the file begins with a Markdown fence or a comment; delete that")
	} else if format == "json" || format == "" && (start[0] == '[' || start[0] == '{') {
		err = f.readJSON(in)
	} else {
		err = f.readCSV(in)
	}
	if limited.N == 0 {
		err = errTooLarge
	} else if len(f.problems) > 0 {
		err = &fault.Error{Kind: fault.Invalid, Message: strings.Join(f.problems, "; ") + "; nothing was imported", Problems: f.problems}
	}
	if err == nil {
		err = fault.Wrap(f.out.Flush(), "cannot spool the rows")
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	if len(f.unknownFields) > 0 {
		f.Warnings = append(f.Warnings, "these are not fields of an entry, so they are kept in its context: "+text.FirstLine(strings.Join(slices.Sorted(maps.Keys(f.unknownFields)), ", "), 300))
	}
	return f, nil
}

// Close discards the rows.
func (f *File) Close() error { return f.spool.Close() }

func (f *File) problem(line int, format string, args ...any) error {
	f.problems = append(f.problems, fmt.Sprintf("line %d: ", line)+fmt.Sprintf(format, args...))
	if len(f.problems) == maxProblems {
		return errStopReading
	}
	return nil
}

func (f *File) add(line int, r row) error {
	e, err := r.toEntry(f.unknownFields)
	if err != nil {
		return f.problem(line, "%v", err)
	}
	f.Rows++
	if !e.Timestamp.IsZero() && e.Timestamp.Before(f.Oldest) {
		f.Oldest = e.Timestamp
	}
	data, err := schema.Encode(e)
	if err != nil {
		return err
	}
	if _, err := f.out.Write(append(data, '\n')); err != nil {
		return err
	}
	return f.ctx.Err()
}

// Batches calls take with the rows in order, a few at a time, as JSON Lines.
func (f *File) Batches(take func(lines []byte, rows int) error) error {
	in := bufio.NewReader(io.NewSectionReader(f.spool, 0, math.MaxInt64))
	for left := f.Rows; left > 0; {
		var batch []byte
		rows := 0
		for ; rows < min(left, batchRows) && len(batch) < batchBytes; rows++ {
			line, err := in.ReadBytes('\n')
			if err != nil {
				return err
			}
			batch = append(batch, line...)
		}
		if err := take(batch, rows); err != nil {
			return err
		}
		left -= rows
	}
	return nil
}

// Import stores the rows in batches. If that stops half-way, it returns what was stored with the error.
func (f *File) Import(ctx context.Context, db *store.DB, strategy string, by memorydb.Author) (done memorydb.ImportCounts, err error) {
	err = f.Batches(func(lines []byte, rows int) error {
		entries := make([]memory.Entry, rows)
		decoder := json.NewDecoder(bytes.NewReader(lines))
		for i := range entries {
			if err := decoder.Decode(&entries[i]); err != nil {
				return err
			}
		}
		batch, err := store.Update(ctx, db, func(tx *store.Tx) (memorydb.ImportCounts, error) { return memorydb.Import(tx, entries, strategy, by) })
		if err == nil {
			done = done.Plus(batch)
		}
		return err
	})
	return done, err
}
