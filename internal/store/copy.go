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
)

var createTable = regexp.MustCompile(`(?m)^CREATE TABLE (\w+)`)

// tables returns those that hold a project's state, each after the ones that it refers to.
func tables() (names []string) {
	for _, match := range createTable.FindAllStringSubmatch(strings.Join(migrations(), "\n"), -1) {
		if match[1] != "formats" && match[1] != "nodes" {
			names = append(names, match[1])
		}
	}
	return names
}

// Fill puts a backup into a store that holds no work, in one transaction. What a daemon that had nothing to do has left there is dropped.
func (db *DB) Fill(ctx context.Context, file string) error {
	return withDraft("", func(draft string) error {
		if err := copyTo(ctx, file, draft); err != nil { // since it may need migrating
			return err
		}
		source, err := OpenSQLite(ctx, draft)
		if err != nil {
			return err
		}
		defer source.Close()
		return transfer(ctx, source, db, vacate)
	})
}

// Holding returns one kind of a user's records that a store has, or "" if it has none.
func Holding(tx *Tx) (string, error) {
	for _, table := range []string{"tasks", "agents", "entries", "runs", "schedules", "approvals", "workflows"} {
		if held, err := Value[int](tx, "SELECT 1 FROM "+table+" LIMIT 1"); err != nil || held > 0 {
			return table, err
		}
	}
	return "", nil
}

// Vacant returns an error if a store holds work, so that Fill would refuse it.
func Vacant(tx *Tx) error {
	held, err := Holding(tx)
	if held != "" && err == nil {
		return fmt.Errorf("the database already holds %s; name an empty one in store.url", held)
	}
	return err
}

func vacate(tx *Tx) error {
	if err := Vacant(tx); err != nil {
		return err
	}
	if using, err := Value[int](tx, "SELECT 1 FROM nodes WHERE expires_at > ? LIMIT 1", tx.Now.UnixMilli()); err != nil || using > 0 {
		return cmp.Or(err, errors.New("a daemon or a worker is using the database; stop it, and try again"))
	}
	for _, table := range slices.Backward(tables()) {
		if err := tx.Exec("DELETE FROM " + table); err != nil {
			return err
		}
	}
	return nil
}

// Backup is the function of that name for a store on PostgreSQL. The file is the same as SQLite's, so either can restore it.
func (db *DB) Backup(ctx context.Context, file string) error {
	file, err := replaceable(ctx, file)
	if err != nil {
		return err
	}
	return withDraft(filepath.Dir(file), func(draft string) error {
		target, err := OpenSQLite(ctx, draft)
		if err != nil {
			return err
		}
		if err := errors.Join(transfer(ctx, db, target, func(*Tx) error { return nil }), target.Close()); err != nil {
			return err
		}
		return copyTo(ctx, draft, file)
	})
}

// withDraft gives use the path of a database in a private folder, which is then removed.
func withDraft(parent string, use func(path string) error) error {
	dir, err := os.MkdirTemp(parent, ".claude-flow-")
	if err != nil {
		return fmt.Errorf("%s cannot be written: %w", cmp.Or(parent, os.TempDir()), cmp.Or(errors.Unwrap(err), err))
	}
	defer os.RemoveAll(dir)
	return use(filepath.Join(dir, "draft.db"))
}

// transfer copies one snapshot of a store into another, after first has run there.
func transfer(ctx context.Context, from, to *DB, first func(*Tx) error) error {
	return from.Read(ctx, func(source *Tx) error {
		return to.Write(ctx, func(target *Tx) error {
			err := first(target)
			for _, table := range tables() {
				if err == nil {
					err = copyTable(ctx, source, target, table)
				}
			}
			return err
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
			size, value = size+len(v), slices.Clone(v)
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
	return cmp.Or(rows.Err(), flush())
}
