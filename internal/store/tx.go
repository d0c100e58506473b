package store

import (
	"cmp"
	"database/sql"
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
	cache   queryCache
	// cacheValid is set while cache holds results from an earlier snapshot, and reports whether they are still current.
	cacheValid     func() bool
	wrote, queried bool
	stmtErr        error
	// counts are this write's counter deltas, and groupCounts those of earlier writes in its group (nil in a snapshot).
	counts      []counterValue
	groupCounts map[string]int64
	// appended holds Append's records. notify is set by Append, so that the commit notifies other daemons.
	appended []any
	notify   bool
	// observer is the DB's, and observed has what Tx.Observe will give it after the commit.
	observer func(any)
	observed []any
	// readLimit bounds the bytes of JSON that one query returns. 0 means no limit.
	readLimit int
}

// maxRead bounds the memory that a caller can take by listing large records.
const maxRead = 128 << 20

// Exec runs a statement.
func (tx *Tx) Exec(query string, args ...any) error {
	_, err := tx.exec(query, args)
	return err
}

func (tx *Tx) exec(query string, args []any) (sql.Result, error) {
	stmt, err := tx.prepare(query)
	if err != nil {
		return nil, err
	}
	result, err := stmt.ExecContext(tx.session.server.context(), tx.session.server.sanitize(args)...)
	return result, tx.fail(err)
}

// outcome returns err, or else a statement's error that the write's function ignored.
func (tx *Tx) outcome(err error) error { return cmp.Or(err, tx.stmtErr) }

// fail records the first statement error, so that no statement runs after it. On a full disk SQLite
// drops the whole transaction, and a later statement would then be committed by itself.
func (tx *Tx) fail(err error) error {
	tx.stmtErr = cmp.Or(tx.stmtErr, tx.session.server.translate(err))
	return tx.stmtErr
}

// NextSeq is the SQL for the number of a table's next row. Writes are serial, so the numbers have no gaps.
func NextSeq(table string) string { return "(SELECT COALESCE(MAX(seq), 0) + 1 FROM " + table + ")" }

// Append inserts a row into a table with numbered rows. After the commit, DB.TakeAppended
// returns record(number), which saves reading the row back.
func (tx *Tx) Append(record func(number int64) any, query string, args ...any) error {
	result, err := tx.exec(query, args)
	if err != nil {
		return err
	}
	tx.notify = true
	if number, err := result.LastInsertId(); err == nil { // not supported on PostgreSQL
		tx.appended = append(tx.appended, record(number))
	}
	return nil
}

// Observe gives DB.Observer a value if the write is committed. With no observer, value is not called.
func (tx *Tx) Observe(value func() any) {
	if tx.observer != nil {
		tx.observed = append(tx.observed, value())
	}
}

func (tx *Tx) prepare(query string) (*statement, error) {
	tx.queried = true
	if tx.stmtErr != nil {
		return nil, tx.stmtErr
	}
	stmt, err := tx.session.prepare(query)
	if err == nil && stmt.writesTable != "" {
		tx.wrote = true
		delete(tx.cache, stmt.writesTable)
	}
	return stmt, tx.fail(err)
}

// Rows returns a value for each row of a query, never nil. fields returns the scan targets.
func Rows[T any](tx *Tx, fields func(*T) []any, query string, args ...any) ([]T, error) {
	stmt, err := tx.prepare(query)
	if err != nil {
		return nil, err
	}
	rows, err := stmt.QueryContext(tx.session.server.context(), tx.session.server.sanitize(args)...)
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
			size += len(doc)
			if tx.readLimit > 0 && size > tx.readLimit {
				return fault.New(fault.Invalid, "those records hold more than the limit of %d MiB; ask for fewer at a time", tx.readLimit>>20)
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
