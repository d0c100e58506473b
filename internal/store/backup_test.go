package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func addOne(t *testing.T, db *store.DB) {
	t.Helper()
	testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) error { return store.AddToCounter(tx, "test.n", 1) }))
}

// counterAt returns the test counter of the database file at path.
func counterAt(t *testing.T, path string) int64 {
	t.Helper()
	db, err := store.OpenReadOnly(t.Context(), path)
	testkit.OK(t, err)
	defer db.Close()
	return counter(t, db)
}

func TestBackupAndRestore(t *testing.T) {
	dir := t.TempDir()
	path, backup, notes := filepath.Join(dir, "state.db"), filepath.Join(dir, "backup.db"), testkit.Write(t, dir, "notes", "not a database")
	db, err := store.OpenSQLite(t.Context(), path)
	testkit.OK(t, err)
	for range 2 { // a backup may replace another
		addOne(t, db)
		testkit.OK(t, store.Backup(t.Context(), path, backup))
	}
	testkit.Fails(t, store.Backup(t.Context(), path, notes), "is no backup")
	testkit.Fails(t, store.Backup(t.Context(), path, path), "a project's own database")
	addOne(t, db)
	testkit.OK(t, db.Close())

	_, err = store.Restore(t.Context(), notes, path)
	testkit.Fails(t, err, "nothing was changed")
	testkit.Fails(t, store.Backup(t.Context(), notes, backup), "not a database")
	testkit.Lacks(t, store.Backup(t.Context(), notes, backup).Error(), "cannot copy") // the command says "no backup was made"
	oldPath, err := store.Restore(t.Context(), backup, path)
	testkit.OK(t, err)
	testkit.Equal(t, []int64{counterAt(t, path), counterAt(t, oldPath)}, []int64{2, 3})

	storetest.Each(t, func(t *testing.T, db *store.DB) {
		addOne(t, db) // counters alone are no work, so they are replaced
		testkit.OK(t, db.Import(t.Context(), backup))
		testkit.Equal(t, counter(t, db), 2)
		testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) error {
			return tx.Exec("INSERT INTO approvals (id, ending, status, doc) VALUES ('a', 'a', '', '{}')")
		}))
		testkit.Fails(t, db.Import(t.Context(), backup), "already holds approvals")
	})
}

func TestADeletedDatabaseIsRescuedAndNotMistakenForANewOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	db, err := store.OpenSQLite(t.Context(), path)
	testkit.OK(t, err)
	addOne(t, db)
	testkit.OK(t, os.Remove(path))
	testkit.Fails(t, db.Write(t.Context(), func(*store.Tx) error { return nil }), "deleted or replaced", "claude-flow restore")
	testkit.Fails(t, db.LastWriteError(), "deleted or replaced")
	testkit.OK(t, db.Close())

	rescued, err := store.First(filepath.Glob(path + ".rescued-*"))
	testkit.OK(t, err)
	testkit.Equal(t, counterAt(t, rescued), 1)
	_, err = store.OpenSQLite(t.Context(), path)
	testkit.Fails(t, err, "deleted or emptied")
}

func TestAPostgresStoreIsBackedUpInItsOwnFormat(t *testing.T) {
	address, file := storetest.PostgresURL(t), filepath.Join(t.TempDir(), "backup.db")
	storetest.Exec(t, address, store.FirstPostgresMigration()+"; INSERT INTO formats (format) VALUES (1); INSERT INTO passes VALUES ('kept', 1)")
	old, err := store.OpenPostgresReadOnly(t.Context(), address)
	testkit.OK(t, err)
	testkit.OK(t, errors.Join(old.Backup(t.Context(), file), old.Close()))

	backup, err := store.OpenReadOnly(t.Context(), file)
	testkit.OK(t, err)
	defer backup.Close()
	got, err := store.View(t.Context(), backup, func(tx *store.Tx) (string, error) {
		return store.Value[string](tx, "SELECT (SELECT MAX(format) FROM formats) || ' ' || hash FROM passes")
	})
	testkit.OK(t, err)
	testkit.Equal(t, got, "1 kept")
	testkit.OK(t, storetest.Open(t, storetest.PostgresURL(t)).Import(t.Context(), file))
}

func TestAStoreWithOnlyAWatchIsNotEmpty(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		testkit.OK(t, tx.Exec("INSERT INTO watches (label, doc) VALUES ('agent', '{}')"))
		testkit.Fails(t, store.CheckEmpty(tx), "already holds watches")
	})
}
