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
	t.Run("postgres", func(t *testing.T) { test(t, postgres(t)) })
}

// SQLite returns a new store.
func SQLite(t testing.TB) *store.DB {
	t.Helper()
	db, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "state.db"))
	testkit.OK(t, err)
	t.Cleanup(func() { testkit.OK(t, db.Close()) })
	return db
}

func postgres(t testing.TB) *store.DB {
	t.Helper()
	address := os.Getenv("FLOW_TEST_POSTGRES")
	testkit.Need(t, address != "", "PostgreSQL, which scripts/databases starts")
	admin, err := sql.Open("pgx", address)
	testkit.OK(t, err)
	schema := "test_" + strings.ToLower(rand.Text())
	_, err = admin.ExecContext(t.Context(), "CREATE SCHEMA "+schema)
	testkit.OK(t, err)
	db, err := store.OpenPostgres(t.Context(), address+"&search_path="+schema)
	testkit.OK(t, err)
	t.Cleanup(func() {
		testkit.OK(t, db.Close())
		_, err := admin.ExecContext(context.Background(), "DROP SCHEMA "+schema+" CASCADE")
		testkit.OK(t, errors.Join(err, admin.Close()))
	})
	return db
}
