package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
)

var createTable = regexp.MustCompile(`(?m)^CREATE TABLE (\w+)`)

// tables returns the tables that hold a project's state in a format, each after the tables it references.
func tables(format int) (names []string) {
	for _, match := range createTable.FindAllStringSubmatch(strings.Join(migrations()[:format], "\n"), -1) {
		if match[1] != "formats" && match[1] != "nodes" {
			names = append(names, match[1])
		}
	}
	return names
}

// Import copies a backup into a store that holds no work, in one transaction. Rows left by an idle daemon are deleted.
func (db *DB) Import(ctx context.Context, file string) error {
	return withTempDatabase("", func(draft string) error {
		if err := copyDatabase(ctx, file, draft); err != nil { // since it may need migrating
			return err
		}
		source, err := OpenSQLite(ctx, draft)
		if err != nil {
			return err
		}
		defer source.Close()
		return copyTables(ctx, source, db, len(migrations()), clearIfUnused)
	})
}

// FirstUsedTable returns the name of a table that holds a user's records, or "" if there is none.
func FirstUsedTable(tx *Tx) (string, error) {
	for _, table := range []string{"tasks", "agents", "entries", "runs", "schedules", "watches", "approvals", "workflows"} {
		if held, err := Value[int](tx, "SELECT 1 FROM "+table+" LIMIT 1"); err != nil || held > 0 {
			return table, err
		}
	}
	return "", nil
}

// CheckEmpty returns an error if a store holds work, so that Import would refuse it.
func CheckEmpty(tx *Tx) error {
	held, err := FirstUsedTable(tx)
	if held != "" && err == nil {
		return fmt.Errorf("the database already holds %s; name an empty one in store.url", held)
	}
	return err
}

func clearIfUnused(tx *Tx) error {
	if err := CheckEmpty(tx); err != nil {
		return err
	}
	if live, err := Value[int](tx, "SELECT 1 FROM nodes WHERE expires_at > ? LIMIT 1", tx.Now.UnixMilli()); err != nil {
		return err
	} else if live > 0 {
		return errors.New("a daemon or a worker is using the database; stop it, and try again")
	}
	for _, table := range slices.Backward(tables(len(migrations()))) {
		if err := tx.Exec("DELETE FROM " + table); err != nil {
			return err
		}
	}
	return nil
}

// Backup writes a PostgreSQL store to a SQLite file, which either kind of store can restore.
// The file has the store's own format, so that the release which wrote the store can restore it too.
func (db *DB) Backup(ctx context.Context, file string) error {
	file, err := backupTarget(ctx, file)
	if err != nil {
		return err
	}
	format, err := db.readFormat(ctx, db.readers)
	if err != nil {
		return fault.Wrap(err, "cannot read the store's format")
	}
	return withTempDatabase(filepath.Dir(file), func(draft string) error {
		writerDSN, readerDSN := sqliteDSN(draft, "&_journal_mode=WAL"), sqliteDSN(draft, "&_query_only=on")
		target, err := openSQLite(ctx, writerDSN, readerDSN, func(target *DB, _ int) error { return target.migrate(ctx, format) })
		if err != nil {
			return err
		}
		if err := errors.Join(copyTables(ctx, db, target, format, func(*Tx) error { return nil }), target.Close()); err != nil {
			return err
		}
		return copyDatabase(ctx, draft, file)
	})
}

// withTempDatabase calls use with a database path in a private folder, and then removes the folder.
func withTempDatabase(parent string, use func(path string) error) error {
	dir, err := os.MkdirTemp(parent, ".claude-flow-")
	if err != nil {
		return fmt.Errorf("%s cannot be written: %w", cmp.Or(parent, os.TempDir()), cmp.Or(errors.Unwrap(err), err))
	}
	defer os.RemoveAll(dir)
	return use(filepath.Join(dir, "draft.db"))
}

// copyTables copies a snapshot of one store into another of the same format, after running prepare on the target.
func copyTables(ctx context.Context, from, to *DB, format int, prepare func(*Tx) error) error {
	return from.Read(ctx, func(source *Tx) error {
		return to.Write(ctx, func(target *Tx) error {
			if err := prepare(target); err != nil {
				return err
			}
			for _, table := range tables(format) {
				if err := copyTable(ctx, source, target, table); err != nil {
					return fault.Wrap(err, "cannot copy the table %s", table)
				}
			}
			return nil
		})
	})
}

func copyTable(ctx context.Context, source, target *Tx, table string) error {
	const batchRows, batchBytes = 50, 4 << 20
	rows, err := source.session.conn.QueryContext(ctx, "SELECT * FROM "+table)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	var values []any
	size := 0
	flush := func() error {
		if len(values) == 0 {
			return nil
		}
		defer func() { values, size = nil, 0 }()
		tuples := slices.Repeat([]string{"(?" + strings.Repeat(", ?", len(columns)-1) + ")"}, len(values)/len(columns))
		return target.Exec("INSERT INTO "+table+" ("+strings.Join(columns, ", ")+") VALUES "+strings.Join(tuples, ", "), values...)
	}
	keep := slices.Repeat([]any{scanner(func(value any) error {
		switch v := value.(type) {
		case string:
			size += len(v)
		case []byte:
			size += len(v)
			value = slices.Clone(v)
		}
		values = append(values, value)
		return nil
	})}, len(columns))
	for rows.Next() {
		if err = rows.Scan(keep...); err == nil && (len(values) == batchRows*len(columns) || size > batchBytes) {
			err = flush()
		}
		if err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	return flush()
}
