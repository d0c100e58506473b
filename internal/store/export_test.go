package store

import (
	"maps"
	"slices"
)

// Prepared returns every statement that the store has run. Nothing else may be using it.
func (db *DB) Prepared() []string {
	queries := slices.Collect(maps.Keys(db.writeSession.prepared))
	for range cap(db.readSessions) {
		s := <-db.readSessions
		queries = slices.AppendSeq(queries, maps.Keys(s.prepared))
		db.readSessions <- s
	}
	return slices.Compact(slices.Sorted(slices.Values(queries)))
}

// FirstPostgresMigration returns the statements that make a store of format 1.
func FirstPostgresMigration() string { return toPostgres.Replace(migrations()[0]) }
