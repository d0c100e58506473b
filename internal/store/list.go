package store

import (
	"cmp"
	"strings"
)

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

// Size is the page's limit, or the default.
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
