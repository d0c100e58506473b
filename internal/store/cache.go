package store

import "fmt"

// queryCache holds results from small tables, by table and query. Writing to a table drops its entries, and a rollback
// drops all. The writer keeps its cache between writes, and a read session keeps its own until the next commit.
type queryCache map[string]map[string]any

// maxCached bounds the entries for one table.
const maxCached = 1024

func cached[T any](tx *Tx, table, key string, read func() (T, error)) (T, error) {
	if tx.cacheValid != nil && !tx.cacheValid() {
		clear(tx.cache)
		tx.cacheValid = nil
	}
	if known, ok := tx.cache[table][key]; ok {
		return known.(T), nil
	}
	value, err := read()
	if err != nil {
		return value, err
	}
	if tx.cache[table] == nil || len(tx.cache[table]) == maxCached {
		tx.cache[table] = map[string]any{}
	}
	tx.cache[table][key] = value
	return value, nil
}

// CachedDocs is Docs with a cache, for a frequent query of one small table such as the roster.
// The records are shallow copies: a caller may set their fields, but must not change what those point to.
func CachedDocs[T any](tx *Tx, table, clauses string, args ...any) ([]*T, error) {
	key := clauses
	if len(args) > 0 {
		key += fmt.Sprintln(args...)
	}
	known, err := cached(tx, table, key, func() ([]*T, error) { return Docs[T](tx, "SELECT doc FROM "+table+" "+clauses, args...) })
	records, list := make([]T, len(known)), make([]*T, len(known))
	for i := range known {
		records[i] = *known[i]
		list[i] = &records[i]
	}
	return list, err
}
