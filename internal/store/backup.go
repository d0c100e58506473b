package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
)

// Backup writes one snapshot of the database at path to another file, while a daemon may go on writing.
// The copy is checked and on disk before it takes the file's place.
func Backup(ctx context.Context, path, file string) error {
	if _, err := look(path); err != nil {
		return err
	}
	file, err := replaceable(ctx, file)
	if err != nil {
		return err
	}
	return copyTo(ctx, path, file)
}

// replaceable returns where a backup to a file would go, unless something else is there.
func replaceable(ctx context.Context, file string) (string, error) {
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target
	} else if _, err := os.Lstat(file); err == nil {
		return "", fmt.Errorf("%s is a link to nothing", file)
	}
	if inUse, _ := look(file); inUse {
		return "", fmt.Errorf("%s is a project's own database; choose another name", file)
	}
	if info, err := os.Stat(file); err == nil && (!info.Mode().IsRegular() || info.Size() > 0 && inspect(ctx, file, false) != nil) {
		return "", fmt.Errorf("%s is there already and is no backup, so it is not replaced; choose another name", file)
	}
	return file, nil
}

// Restore puts a backup in the place of the database at path, which nothing may have open.
// It returns where it has moved the old one, if there was one. A file that is not a whole backup changes nothing.
func Restore(ctx context.Context, file, path string) (aside string, err error) {
	next := path + ".next"
	if err := copyTo(ctx, file, next); err != nil {
		return "", fmt.Errorf("%w, so nothing was changed", err)
	}
	defer os.Remove(next)
	// With the marker in place, a crash between the moves is reported, and is not taken for a new project.
	if err := os.WriteFile(marker(path), nil, 0o600); err != nil {
		return "", err
	}
	moved := path + ".replaced-" + time.Now().UTC().Format("20060102-150405.000")
	for _, part := range []string{"", "-wal", "-shm"} {
		if err := os.Rename(path+part, moved+part); err == nil && part == "" {
			aside = moved
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return aside, err
		}
	}
	return aside, place(next, path)
}

// CheckBackup returns an error unless a file is a whole database that this build can open.
func CheckBackup(ctx context.Context, file string) error { return inspect(ctx, file, true) }

// inspect reads a file's format, and with whole every page and index of it.
func inspect(ctx context.Context, file string, whole bool) error {
	if info, err := os.Stat(file); err != nil || info.IsDir() {
		return cmp.Or(err, errors.New("it is a folder"))
	}
	dsn := sqliteDSN(file, "&_query_only=on")
	db, err := openSQLite(ctx, dsn, dsn, func(_ *DB, format int) error {
		if format == 0 {
			return errors.New("it holds no state of claude-flow's")
		}
		return nil
	})
	if err != nil {
		return err
	}
	defer db.Close()
	if !whole {
		return nil
	}
	return db.Check(ctx)
}

// Check looks for damage in all of a SQLite store. PostgreSQL looks after its own.
func (db *DB) Check(ctx context.Context) error {
	if db.Shared() {
		return nil
	}
	verdict, err := View(ctx, db, func(tx *Tx) (string, error) { return Value[string](tx, "PRAGMA integrity_check(1)") })
	if err == nil && verdict != "ok" {
		return fault.New(fault.Unavailable, "%s; the database is damaged; %s", strings.Join(strings.Fields(verdict), " "), restoreAdvice)
	}
	return err
}

func copyTo(ctx context.Context, path, file string) error {
	draft, err := os.CreateTemp(filepath.Dir(file), "."+filepath.Base(file)+".*") // which only its owner can read
	if err != nil {
		return fmt.Errorf("%s cannot be written: %w", file, cmp.Or(errors.Unwrap(err), err))
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	source, err := sql.Open("sqlite3", sqliteDSN(path, ""))
	if err != nil {
		return err
	}
	defer source.Close()
	if _, err := source.ExecContext(ctx, "VACUUM INTO ?", draft.Name()); err != nil {
		return err
	}
	if err := cmp.Or(draft.Sync(), inspect(ctx, draft.Name(), true)); err != nil {
		return err
	}
	return place(draft.Name(), file)
}

// place renames a file, so that the new name outlasts a power cut.
func place(from, to string) error {
	folder, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer folder.Close()
	return cmp.Or(os.Rename(from, to), folder.Sync())
}
