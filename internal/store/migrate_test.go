package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestAMigrationFollowsABackupAndIsWholeOrNotAtAll(t *testing.T) {
	path, today := filepath.Join(t.TempDir(), "state.db"), migrations()
	db, err := OpenSQLite(t.Context(), path)
	testkit.OK(t, err)
	testkit.OK(t, errors.Join(db.Write(t.Context(), func(tx *Tx) error { return AddToCounter(tx, "test.n", 1) }), db.Close()))
	count := func(db *DB, err error) int64 {
		t.Helper()
		testkit.OK(t, err)
		counters, err := View(t.Context(), db, func(tx *Tx) (map[string]int64, error) { return Counters(tx, "test.") })
		testkit.OK(t, errors.Join(err, db.Close()))
		return counters["n"]
	}
	defer func(was func() []string) { migrations = was }(migrations)
	next := func(statements string) {
		migrations = func() []string { return append(slices.Clip(today), statements) }
	}

	next("UPDATE counters SET value = 2; nonsense")
	_, err = OpenSQLite(t.Context(), path)
	testkit.Fails(t, err, "nonsense")
	_, err = OpenReadOnly(t.Context(), path)
	testkit.Equal(t, errors.Is(err, ErrNeedsMigration), true)

	next("UPDATE counters SET value = value + 10")
	testkit.Equal(t, count(OpenSQLite(t.Context(), path)), 11)

	migrations = func() []string { return today }
	_, err = OpenSQLite(t.Context(), path)
	testkit.Fails(t, err, "upgrade claude-flow")
	testkit.Equal(t, count(OpenReadOnly(t.Context(), fmt.Sprintf("%s.format-%d", path, len(today)))), 1)
}
