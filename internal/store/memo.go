package store

import "fmt"

// memo keeps what small tables held when they were last read, by table and query. A statement that changes a table
// clears its part, and a rollback clears it all. The writer keeps one between its writes, and each reading session one while nothing is committed.
type memo map[string]map[string]any

// maxRemembered bounds a table's part.
const maxRemembered = 1024

func remembered[T any](tx *Tx, table, key string, read func() (T, error)) (T, error) {
	if tx.inherited != nil && !tx.inherited() {
		clear(tx.memo)
		tx.inherited = nil
	}
	if known, ok := tx.memo[table][key]; ok {
		return known.(T), nil
	}
	value, err := read()
	if err != nil {
		return value, err
	}
	if tx.memo[table] == nil || len(tx.memo[table]) == maxRemembered {
		tx.memo[table] = map[string]any{}
	}
	tx.memo[table][key] = value
	return value, nil
}

// Often is Docs for a query of one small table that is asked again and again, such as the roster.
// The records are shallow copies: a caller may set their fields, but must not change what those point to.
func Often[T any](tx *Tx, table, clauses string, args ...any) ([]*T, error) {
	key := clauses
	if len(args) > 0 {
		key += fmt.Sprintln(args...)
	}
	known, err := remembered(tx, table, key, func() ([]*T, error) { return Docs[T](tx, "SELECT doc FROM "+table+" "+clauses, args...) })
	records, list := make([]T, len(known)), make([]*T, len(known))
	for i := range known {
		records[i], list[i] = *known[i], &records[i]
	}
	return list, err
}
