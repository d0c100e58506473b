package maintenance_test

import (
	"os"
	"testing"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator/maintenance"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

func TestWhichLandingsAreRecorded(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for a remote that never answers")
	}
	t.Parallel()
	root := t.TempDir()
	testkit.Commit(t, root, "a", "base")
	testkit.Commit(t, root, "a", "work")
	testkit.Git(t, root, "remote", "add", "silent", root)
	testkit.Git(t, root, "config", "remote.silent.uploadpack", "read -r line; :")
	from, work := testkit.Git(t, root, "rev-parse", "main~"), testkit.Git(t, root, "rev-parse", "main")

	storetest.Each(t, func(t *testing.T, db *store.DB) {
		add := func(edit func(*taskdb.Row)) string {
			row := &taskdb.Row{Git: taskdb.Git{Base: "main", IsBranch: true}}
			row.Changes = &tasks.Changes{Branch: "work", From: from, Commit: work, Files: []string{"a"}}
			edit(row)
			testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) error {
				if err := taskdb.Insert(tx, row, "", false); err != nil {
					return err
				}
				return taskdb.Move(tx, row, tasks.Completed)
			}))
			return row.ID
		}
		landed := func(ids ...string) (list []bool) {
			for _, id := range ids {
				row, err := store.View(t.Context(), db, func(tx *store.Tx) (*taskdb.Row, error) { return taskdb.Get(tx, id) })
				testkit.OK(t, err)
				list = append(list, row.Changes.Landed != nil)
			}
			return list
		}
		plain := add(func(*taskdb.Row) {})
		dismissed := add(func(r *taskdb.Row) { r.Dismissed = true })
		child := add(func(r *taskdb.Row) { r.ParentID = plain })
		earlier := add(func(r *taskdb.Row) { r.Changes.Merged = true })
		remote := add(func(r *taskdb.Row) { r.Git.Remote = "silent" })
		landings := maintenance.NewLandings(db, newBus(t, db), checkout.Open(project.Project{Root: root, State: t.TempDir()}, os.Environ(), nil), zap.NewNop())
		defer landings.Close()

		landings.Notice(auth.With(t.Context(), &auth.Caller{TaskID: child}), plain)
		testkit.Equal(t, landed(plain), []bool{false})
		landings.Notice(t.Context())
		testkit.Equal(t, landed(plain, dismissed, child, earlier, remote), []bool{true, true, false, false, false})
		landings.Notice(t.Context(), child, earlier, "unknown")
		testkit.Equal(t, landed(child, earlier), []bool{false, true})
	})
}
