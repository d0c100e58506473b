package store

import (
	"cmp"
	"errors"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
)

// Tx is a transaction: one write, or one snapshot for reading.
type Tx struct {
	// Now is the time of everything that happens in the transaction.
	Now time.Time
	// Subject is the id of the first record that the transaction changed.
	Subject string

	session *session
	memo    memo
	// inherited is set while memo holds what an earlier snapshot read, and reports whether this one would read the same.
	inherited              func() bool
	wrote, began, appended bool
	failed                 error
	// counts are what this write has counted, and group what those before it in its commit have. group is nil for a snapshot.
	counts []count
	group  map[string]int64
	told   []any
	// room is how much JSON one query may return, or 0 for any amount.
	room int
}

// maxRead bounds the memory that a caller can take by listing large records.
const maxRead = 128 << 20

// Exec runs a statement.
func (tx *Tx) Exec(query string, args ...any) error {
	stmt, err := tx.prepare(query)
	if err == nil {
		_, err = stmt.ExecContext(tx.session.server.context(), tx.session.server.fit(args)...)
	}
	return tx.fail(err)
}

// outcome is the error of a write that has returned err, and may have passed over that of a statement.
func (tx *Tx) outcome(err error) error { return cmp.Or(err, tx.failed) }

// fail keeps a statement's error, so that none runs after it. On a full disk SQLite
// drops the whole transaction, and a later statement would then be committed by itself.
func (tx *Tx) fail(err error) error {
	tx.failed = cmp.Or(tx.failed, tx.session.server.explain(err))
	return tx.failed
}

// Next is the SQL for the number of a table's next row. Writes are serial, so the numbers have no gaps.
func Next(table string) string { return "(SELECT COALESCE(MAX(seq), 0) + 1 FROM " + table + ")" }

// Append inserts a row into a table that numbers its rows. Once that is committed, DB.Told has what record makes of its number, which spares reading it back.
func (tx *Tx) Append(record func(number int64) any, query string, args ...any) error {
	stmt, err := tx.prepare(query)
	if err != nil {
		return err
	}
	result, err := stmt.ExecContext(tx.session.server.context(), tx.session.server.fit(args)...)
	if err != nil {
		return tx.fail(err)
	}
	tx.appended = true
	if number, err := result.LastInsertId(); err == nil { // which PostgreSQL does not tell
		tx.told = append(tx.told, record(number))
	}
	return nil
}

func (tx *Tx) prepare(query string) (*statement, error) {
	if tx.began = true; tx.failed != nil {
		return nil, tx.failed
	}
	stmt, err := tx.session.prepare(query)
	if err == nil && stmt.changes != "" {
		tx.wrote = true
		delete(tx.memo, stmt.changes)
	}
	return stmt, tx.fail(err)
}

// Rows returns a value for each row of a query, never nil. fields gives the places that the columns go.
func Rows[T any](tx *Tx, fields func(*T) []any, query string, args ...any) ([]T, error) {
	stmt, err := tx.prepare(query)
	if err != nil {
		return nil, err
	}
	rows, err := stmt.QueryContext(tx.session.server.context(), tx.session.server.fit(args)...)
	if err != nil {
		return nil, tx.fail(err)
	}
	defer rows.Close()
	list := []T{}
	for rows.Next() {
		var item T
		if err := rows.Scan(fields(&item)...); err != nil {
			return nil, cmp.Or(errors.Unwrap(err), err)
		}
		list = append(list, item)
	}
	return list, tx.fail(rows.Err())
}

// Column returns the only column of a query.
func Column[T any](tx *Tx, query string, args ...any) ([]T, error) {
	return Rows(tx, func(v *T) []any { return []any{v} }, query, args...)
}

// Value returns the only column of a query's first row, or the zero value if there is no row.
func Value[T any](tx *Tx, query string, args ...any) (T, error) {
	return First(Column[T](tx, query, args...))
}

// Docs returns the records held as JSON in the only column of a query.
func Docs[T any](tx *Tx, query string, args ...any) ([]*T, error) {
	size := 0
	return Rows(tx, func(v **T) []any {
		return []any{scanner(func(src any) error {
			doc, _ := src.(string)
			if size += len(doc); tx.room > 0 && size > tx.room {
				return fault.New(fault.Invalid, "those records hold more than the limit of %d MiB; ask for fewer at a time", tx.room>>20)
			}
			return JSON{v}.Scan(src)
		})}
	}, query, args...)
}

type scanner func(src any) error

func (s scanner) Scan(src any) error { return s(src) }

// First returns the first of a query's results, or the zero value if there are none.
func First[T any](list []T, err error) (first T, _ error) {
	if len(list) > 0 {
		first = list[0]
	}
	return first, err
}
