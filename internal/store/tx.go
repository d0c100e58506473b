package store

import (
	"cmp"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strings"
	"time"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/schema"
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

// JSON makes a value, or a pointer to scan into, fit a column of JSON text.
type JSON struct{ V any }

// Value implements driver.Valuer.
func (j JSON) Value() (driver.Value, error) {
	data, err := schema.Encode(j.V)
	return string(data), err
}

// Scan implements sql.Scanner.
func (j JSON) Scan(src any) error {
	data, _ := src.(string)
	return fastjson.Unmarshal([]byte(data), j.V)
}

// Where builds the condition of a query with optional filters.
type Where struct {
	terms []string
	Args  []any
}

// And adds a term.
func (w *Where) And(term string, args ...any) {
	w.terms = append(w.terms, term)
	w.Args = append(w.Args, args...)
}

// Equal adds the term "column = value", unless value is empty.
func (w *Where) Equal(column, value string) {
	if value != "" {
		w.And(column+" = ?", value)
	}
}

// SQL returns the WHERE clause, which may be empty.
func (w *Where) SQL() string {
	if len(w.terms) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(w.terms, " AND ")
}

// Page selects part of a list.
type Page struct {
	Limit  int `json:"limit,omitempty" min:"1" max:"1000" jsonschema:"How many (default 50)"`
	Offset int `json:"offset,omitempty" min:"0" jsonschema:"How many to skip"`
}

// Size is the most that the page holds.
func (p Page) Size() int { return cmp.Or(p.Limit, 50) }

// List returns a page of the records in a table's doc column, and how many match in all.
func List[T any](tx *Tx, table string, where Where, order string, page Page) ([]*T, int, error) {
	total, err := Value[int](tx, "SELECT COUNT(*) FROM "+table+where.SQL(), where.Args...)
	if err != nil {
		return nil, 0, err
	}
	list, err := Docs[T](tx, "SELECT doc FROM "+table+where.SQL()+" ORDER BY "+order+" LIMIT ? OFFSET ?",
		append(where.Args, page.Size(), page.Offset)...)
	return list, total, err
}

// Millis scans a column of Unix milliseconds into a time.
type Millis struct{ T *time.Time }

// Scan implements sql.Scanner.
func (m Millis) Scan(src any) error {
	millis, _ := src.(int64)
	*m.T = time.UnixMilli(millis).UTC()
	return nil
}

// Flag returns what an integer column holds for b.
func Flag(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Optional returns what a column holds for text that may be absent: NULL, which is in no index and never collides.
func Optional(key string) sql.NullString { return sql.NullString{String: key, Valid: key != ""} }

// OptionalTime is Optional for a time, which a column holds as milliseconds.
func OptionalTime(t time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: t.UnixMilli(), Valid: !t.IsZero()}
}
