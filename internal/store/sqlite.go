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

// markerPath names the file which records that a database was created at path. SQLite treats a
// missing or empty file as a new database, which would make a project's tasks vanish silently.
func markerPath(path string) string { return path + ".made" }

// OpenSQLite opens the database file at path, creating and migrating it as needed.
func OpenSQLite(ctx context.Context, path string) (*DB, error) {
	existed, err := checkExists(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	writerDSN, readerDSN := sqliteDSN(path, "&_journal_mode=WAL&_cache_size=-8000"), sqliteDSN(path, "&_query_only=on")
	db, err := openSQLite(ctx, writerDSN, readerDSN, func(db *DB, format int) error {
		switch {
		case format == 0 && existed:
			return errEmptied
		case format > 0 && format < len(migrations()):
			if err := copyDatabase(ctx, path, fmt.Sprintf("%s.format-%d", path, format)); err != nil {
				return fmt.Errorf("it needs migrating, and the backup that comes first failed: %w", err)
			}
		}
		db.guard = &fileGuard{path: path}
		return db.migrate(ctx, len(migrations()))
	})
	if err == nil && !existed {
		if err = os.WriteFile(markerPath(path), nil, 0o600); err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	return db, err
}

// OpenReadOnly opens a database file without changing or migrating it. The error is fs.ErrNotExist if there has never been one.
func OpenReadOnly(ctx context.Context, path string) (*DB, error) {
	existed, err := checkExists(path)
	if err != nil {
		return nil, err
	}
	dsn := sqliteDSN(path, "&_query_only=on")
	return openSQLite(ctx, dsn, dsn, func(db *DB, format int) error {
		db.commits.Add(1) // a daemon may be committing at any time
		if format == 0 && existed {
			return errEmptied
		}
		return checkReadable(format)
	})
}

// optionalForReaders begins a migration that changes nothing which is read without a daemon, as by `status` and `report`.
const optionalForReaders = "-- Readers can do without this."

func checkReadable(format int) error {
	if format == 0 {
		return fs.ErrNotExist
	}
	for _, migration := range migrations()[min(format, len(migrations())):] {
		if !strings.HasPrefix(migration, optionalForReaders) {
			return ErrNeedsMigration
		}
	}
	return nil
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

// ErrNeedsMigration is returned by a read-only open of a database that a daemon must migrate first.
var ErrNeedsMigration = errors.New("an earlier version saved it; `claude-flow restart` migrates it")

// checkExists fails if the database file is missing or was emptied. existed reports whether its marker is there.
func checkExists(path string) (existed bool, err error) {
	_, err = os.Stat(markerPath(path))
	existed = err == nil
	info, err := os.Stat(path)
	if existed && (errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0) {
		return true, errEmptied
	}
	return existed, err
}

// sqliteDSN returns a connection string. Only the writer's, whose options set the journal mode, may create the file.
func sqliteDSN(path, options string) string {
	if !strings.Contains(options, "_journal_mode") {
		options += "&mode=rw"
	}
	return (&url.URL{Scheme: "file", Path: path}).String() + "?_synchronous=FULL&_foreign_keys=on&_busy_timeout=10000&_mutex=no" + options
}

// diskErrors are SQLite's messages for a fault of the disk or the file, rather than of a statement.
var diskErrors = []struct{ message, advice string }{
	{"database or disk is full", "nothing was changed; make room on the disk of the state folder, and try again"},
	{"disk I/O error", "see whether the disk of the state folder is full or failing"},
	{"readonly database", "make the state folder writable"},
	{"unable to open database file", "see whether the state folder is there and writable"},
	{"database disk image is malformed", "the database is damaged; " + restoreAdvice},
	{"file is not a database", "the database is damaged; " + restoreAdvice},
}

func translateSQLite(err error) error {
	if err == nil || fault.Is(err, fault.Unavailable) {
		return err
	}
	for _, known := range diskErrors {
		if strings.Contains(err.Error(), known.message) {
			return fault.New(fault.Unavailable, "%v; %s", err, known.advice)
		}
	}
	return err
}
