package project

import (
	"fmt"
	"os"
)

// postgresFile marks that the state was last kept in PostgreSQL. state.db is then stale: its tasks may have run since.
const postgresFile = "on-postgresql"

// OnPostgres reports whether the state was last kept in PostgreSQL.
func (p Project) OnPostgres() bool {
	_, err := os.Stat(p.File(postgresFile))
	return err == nil
}

// CheckStore returns an error if the state is in PostgreSQL but store.url is empty, as in a shell that lacks the variable.
func (p Project) CheckStore(url string) error {
	if url != "" || !p.OnPostgres() {
		return nil
	}
	return fmt.Errorf("the project's state is in PostgreSQL, and store.url is not set here; set it in .env, or go back to SQLite: "+
		"`claude-flow restore` a backup, or delete %s to leave that state behind", p.File(postgresFile))
}

// RecordStore records where the state is from now on, given store.url.
func (p Project) RecordStore(url string) error {
	if url == "" {
		return os.RemoveAll(p.File(postgresFile))
	}
	return p.Save(postgresFile, nil)
}
