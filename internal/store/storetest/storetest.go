// Package storetest runs a test against every database.
package storetest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// Each runs test on a new SQLite store, and on a new schema of the PostgreSQL database at $FLOW_TEST_POSTGRES.
func Each(t *testing.T, test func(t *testing.T, db *store.DB)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Open(t, PostgresURL(t))) })
}

// SQLite returns a new store.
func SQLite(t testing.TB) *store.DB {
	t.Helper()
	db, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "state.db"))
	testkit.OK(t, err)
	t.Cleanup(func() { testkit.OK(t, db.Close()) })
	return db
}

// Open returns the store at a PostgreSQL URL.
func Open(t testing.TB, address string) *store.DB {
	t.Helper()
	db, err := store.OpenPostgres(t.Context(), address)
	testkit.OK(t, err)
	t.Cleanup(func() { testkit.OK(t, db.Close()) })
	return db
}

// PostgresURL returns the URL of a new schema, which is dropped when the test ends.
func PostgresURL(t testing.TB) string {
	t.Helper()
	address := os.Getenv("FLOW_TEST_POSTGRES")
	testkit.Need(t, address != "", "PostgreSQL, which scripts/databases starts")
	schema := "test_" + strings.ToLower(rand.Text())
	Exec(t, address, "CREATE SCHEMA "+schema)
	t.Cleanup(func() { Exec(t, address, "DROP SCHEMA "+schema+" CASCADE") })
	return address + "&search_path=" + schema
}

// Exec runs statements at a PostgreSQL URL.
func Exec(t testing.TB, address, statements string) {
	t.Helper()
	admin, err := sql.Open("pgx", address)
	testkit.OK(t, err)
	_, err = admin.ExecContext(context.Background(), statements)
	testkit.OK(t, errors.Join(err, admin.Close()))
}
