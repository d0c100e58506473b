package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
)

// fileGuard detects that the database file or its write-ahead log has been deleted or replaced.
// SQLite would keep writing to the open file, and those writes would be lost when the daemon exits.
type fileGuard struct {
	path  string
	known []fs.FileInfo
	lost  error
}

// check runs between write transactions. When a file is first found missing, it backs up what the writer can still read.
// f is nil on PostgreSQL.
func (f *fileGuard) check(writer *session) error {
	if f == nil {
		return nil
	}
	for i, name := range []string{f.path, f.path + "-wal"} {
		now, err := os.Stat(name)
		switch {
		case f.lost != nil:
		case i == len(f.known) && err == nil:
			f.known = append(f.known, now)
		case i < len(f.known) && (errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, f.known[i])):
			f.lost = f.rescue(writer, name)
		}
	}
	return f.lost
}

func (f *fileGuard) rescue(writer *session, name string) error {
	saved := f.path + ".rescued-" + time.Now().UTC().Format("20060102-150405")
	advice := restoreAdvice
	if writer.conn != nil {
		if _, err := writer.conn.ExecContext(context.Background(), "VACUUM INTO ?", saved); err == nil {
			advice = "all that it held has been saved, so run `claude-flow stop --now` and `claude-flow restore " + saved + "`"
		}
	}
	return fault.New(fault.Unavailable, "%s has been deleted or replaced; %s", name, advice)
}
