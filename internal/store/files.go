package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
)

// files notices that the database or its write-ahead log has been deleted or replaced.
// SQLite would go on writing to the file that it has open, and all of that would go when the daemon does.
type files struct {
	path  string
	known []fs.FileInfo
	lost  error
}

// check is called by the writer between transactions. At the first sign of a loss it saves what the writer can still read. f is nil on PostgreSQL.
func (f *files) check(writer *session) error {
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

func (f *files) rescue(writer *session, name string) error {
	saved, advice := f.path+".rescued-"+time.Now().UTC().Format("20060102-150405"), restoreAdvice
	if writer.conn != nil {
		if _, err := writer.conn.ExecContext(context.Background(), "VACUUM INTO ?", saved); err == nil {
			advice = "all that it held has been saved, so run `claude-flow stop --now` and `claude-flow restore " + saved + "`"
		}
	}
	return fault.New(fault.Unavailable, "%s has been deleted or replaced; %s", name, advice)
}
