package orchestrator_test

import (
	"errors"
	"net/http"
	"path/filepath"
	"slices"
	"testing"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

func TestOldEventsAuditAndLogsGoAndAReaderIsTold(t *testing.T) {
	if testing.Short() {
		t.Skip("fills a store, and waits for a sweep")
	}
	t.Parallel()
	d := open(t, `{}`)
	old, retried := d.wait(d.create(`"command":"echo old"`)).Text("id"), d.wait(d.create(`"command":"echo first; test -e gate"`)).Text("id")
	for range 600 { // which is more than one batch
		d.call("memory/store", `{"content":"a note"}`)
	}
	testkit.OK(t, d.Close(t.Context()))
	db, err := store.OpenSQLite(t.Context(), filepath.Join(d.dir, ".claude-flow/state/state.db"))
	if address, shared := databases.Load(d.dir); shared && err == nil {
		testkit.OK(t, db.Close())
		db, err = store.OpenPostgres(t.Context(), address.(string))
	}
	testkit.OK(t, err)
	testkit.OK(t, errors.Join(db.Write(t.Context(), func(tx *store.Tx) error {
		then := tx.Now.AddDate(0, 0, -40)
		task, err := taskdb.Get(tx, old)
		task.CompletedAt = then
		return errors.Join(err, taskdb.Save(tx, task, ""), tx.Exec("UPDATE events SET at = ?", then.UnixMilli()), tx.Exec("UPDATE audit SET at = ?", then.UnixMilli()))
	}), db.Close()))

	d = reopen(t, d.dir)
	testkit.Eventually(t, "the old records have gone", func() bool { return d.call("audit/list", `{}`).Text("total") == "1" })
	kept := d.call("events/list", `{}`)
	testkit.Equal(t, slices.DeleteFunc(kept.Column("events", "type"), func(t string) bool { return t == "system:joined" }), []string{"system:ready"})
	testkit.Has(t, d.mustFail("conflict", "events/list", `{"since":5}`), "orchestrator.retention")
	_, status := tryDial(t, d.URL(), "since=5")
	testkit.Equal(t, status, http.StatusBadRequest)
	testkit.Equal(t, d.call("tasks/logs", `{"taskId":%s}`, old).Text("text")+d.task(old).Text("output.text"), "old\n")
	testkit.Equal(t, d.call("tasks/logs", `{"taskId":%s}`, retried).Text("text"), "first\n") // it ended later than its event says, as after a retry
	testkit.Equal(t, d.call("memory/query", `{}`).Text("total"), "600")
}
