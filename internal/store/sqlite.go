package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"

	_ "github.com/mattn/go-sqlite3" // the driver

	"github.com/claudeflow/claude-flow/internal/fault"
)

const restoreAdvice = "bring back a backup with `claude-flow restore FILE`, or move the state folder away to start anew"

// marker names the file that says that there has been a database at a path. SQLite takes a missing
// or empty file for a new one, and a project must never seem to have had no tasks for that reason.
func marker(path string) string { return path + ".made" }

// OpenSQLite opens the database file at path, creating and migrating it as needed.
func OpenSQLite(ctx context.Context, path string) (*DB, error) {
	made, err := look(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	db, err := openSQLite(ctx, sqliteDSN(path, "&_journal_mode=WAL&_cache_size=-8000"), sqliteDSN(path, "&_query_only=on"), func(db *DB, format int) error {
		switch {
		case format == 0 && made:
			return errEmptied
		case format > 0 && format < len(migrations()):
			if err := copyTo(ctx, path, fmt.Sprintf("%s.format-%d", path, format)); err != nil {
				return fmt.Errorf("it needs migrating, and the backup that comes first failed: %w", err)
			}
		}
		db.files = &files{path: path}
		return db.migrate(ctx)
	})
	if err == nil && !made {
		if err = os.WriteFile(marker(path), nil, 0o600); err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	return db, err
}

// OpenReadOnly opens a database file without changing or migrating it. The error is fs.ErrNotExist if there has never been one.
func OpenReadOnly(ctx context.Context, path string) (*DB, error) {
	made, err := look(path)
	if err != nil {
		return nil, err
	}
	dsn := sqliteDSN(path, "&_query_only=on")
	return openSQLite(ctx, dsn, dsn, func(db *DB, format int) error {
		db.commits.Add(1) // a daemon may be committing at any time
		switch {
		case format == 0 && made:
			return errEmptied
		case format == 0:
			return fs.ErrNotExist
		case format < len(migrations()):
			return ErrOlder
		}
		return nil
	})
}

func openSQLite(ctx context.Context, writerDSN, readerDSN string, ready func(db *DB, format int) error) (*DB, error) {
	writer, err := sql.Open("sqlite3", writerDSN)
	readers, readersErr := sql.Open("sqlite3", readerDSN)
	if err := errors.Join(err, readersErr); err != nil { // neither has connected yet
		return nil, err
	}
	return open(ctx, nil, writer, readers, ready)
}

var errEmptied = fault.New(fault.Unavailable, "the database has been deleted or emptied; %s", restoreAdvice)

// ErrOlder is for a database that only a daemon may open, since it needs migrating.
var ErrOlder = errors.New("an earlier version saved it; `claude-flow restart` migrates it")

// look reports whether there has been a database at a path, and fails if there is none now.
func look(path string) (made bool, err error) {
	_, err = os.Stat(marker(path))
	made = err == nil
	info, err := os.Stat(path)
	if made && (errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0) {
		return true, errEmptied
	}
	return made, err
}

// sqliteDSN creates the file only for the writer, which more gives its journal.
func sqliteDSN(path, more string) string {
	if !strings.Contains(more, "_journal_mode") {
		more += "&mode=rw"
	}
	return (&url.URL{Scheme: "file", Path: path}).String() + "?_synchronous=FULL&_foreign_keys=on&_busy_timeout=10000&_mutex=no" + more
}

// troubles are SQLite's words for what is wrong with the disk or the file, rather than with a statement.
var troubles = []struct{ words, advice string }{
	{"database or disk is full", "nothing was changed; make room on the disk of the state folder, and try again"},
	{"disk I/O error", "see whether the disk of the state folder is full or failing"},
	{"readonly database", "make the state folder writable"},
	{"unable to open database file", "see whether the state folder is there and writable"},
	{"database disk image is malformed", "the database is damaged; " + restoreAdvice},
	{"file is not a database", "the database is damaged; " + restoreAdvice},
}

// explainSQLite makes such trouble Unavailable, with its remedy.
func explainSQLite(err error) error {
	if err == nil || fault.Is(err, fault.Unavailable) {
		return err
	}
	for _, trouble := range troubles {
		if strings.Contains(err.Error(), trouble.words) {
			return fault.New(fault.Unavailable, "%v; %s", err, trouble.advice)
		}
	}
	return err
}
