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

// Backup writes a snapshot of the database at path to file, while a daemon may go on writing.
// The copy is checked and synced before it replaces file.
func Backup(ctx context.Context, path, file string) error {
	if _, err := checkExists(path); err != nil {
		return err
	}
	file, err := backupTarget(ctx, file)
	if err != nil {
		return err
	}
	return copyDatabase(ctx, path, file)
}

// backupTarget resolves symlinks in a backup's path, and refuses to overwrite anything but another backup.
func backupTarget(ctx context.Context, file string) (string, error) {
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target
	} else if _, err := os.Lstat(file); err == nil {
		return "", fmt.Errorf("%s is a link to nothing", file)
	}
	if inUse, _ := checkExists(file); inUse {
		return "", fmt.Errorf("%s is a project's own database; choose another name", file)
	}
	if info, err := os.Stat(file); err == nil && (!info.Mode().IsRegular() || info.Size() > 0 && checkFile(ctx, file, false) != nil) {
		return "", fmt.Errorf("%s is there already and is no backup, so it is not replaced; choose another name", file)
	}
	return file, nil
}

// Restore replaces the database at path, which must not be open, with a backup. It returns where
// it moved the old database, if there was one. An invalid backup changes nothing.
func Restore(ctx context.Context, file, path string) (oldPath string, err error) {
	next := path + ".next"
	if err := copyDatabase(ctx, file, next); err != nil {
		return "", fmt.Errorf("%w, so nothing was changed", err)
	}
	defer os.Remove(next)
	// With the marker in place, a crash between the renames is reported, not mistaken for a new project.
	if err := os.WriteFile(markerPath(path), nil, 0o600); err != nil {
		return "", fault.Wrap(err, "cannot replace the database")
	}
	moved := path + ".replaced-" + time.Now().UTC().Format("20060102-150405.000")
	for _, part := range []string{"", "-wal", "-shm"} {
		if err := os.Rename(path+part, moved+part); err == nil && part == "" {
			oldPath = moved
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return oldPath, fault.Wrap(err, "cannot move the old database aside")
		}
	}
	return oldPath, fault.Wrap(renameDurably(next, path), "cannot replace the database")
}

// CheckBackup returns an error unless file is an intact database that this build can open.
func CheckBackup(ctx context.Context, file string) error { return checkFile(ctx, file, true) }

// checkFile checks a database file's format and, if thorough, every page and index.
func checkFile(ctx context.Context, file string, thorough bool) error {
	if info, err := os.Stat(file); err != nil {
		return err
	} else if info.IsDir() {
		return errors.New("it is a folder")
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
	if !thorough {
		return nil
	}
	return db.Check(ctx)
}

// Check runs SQLite's integrity check. It does nothing on PostgreSQL.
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

func copyDatabase(ctx context.Context, path, file string) error {
	draft, err := os.CreateTemp(filepath.Dir(file), "."+filepath.Base(file)+".*") // mode 0600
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
	if err := draft.Sync(); err != nil {
		return err
	}
	if err := checkFile(ctx, draft.Name(), true); err != nil {
		return err
	}
	return renameDurably(draft.Name(), file)
}

func renameDurably(from, to string) error {
	folder, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return folder.Sync()
}
