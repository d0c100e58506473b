package maintenance_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator/maintenance"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/backlog"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

func TestWorkThatLandsAsTheDaemonStopsIsTicked(t *testing.T) {
	t.Parallel()
	root, db := t.TempDir(), storetest.SQLite(t)
	testkit.Commit(t, root, "a", "base")
	testkit.Write(t, root, "TODO.md", "- [ ] Mend it\n")
	items, _, err := backlog.Parse("", "- [ ] Mend it\n")
	testkit.OK(t, err)
	row := &taskdb.Row{}
	row.Source, row.Backlog.Item = &tasks.Source{File: "TODO.md"}, items[0].Ref
	testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) error { return taskdb.Insert(tx, row, "", false) }))

	stopping, beginStop := context.WithCancel(t.Context())
	repo := checkout.Open(project.Project{Root: root, State: t.TempDir()}, os.Environ(), nil)
	stop, err := maintenance.Checklists{DB: db, Bus: newBus(t, db), Repo: repo, Log: zap.NewNop()}.Start(stopping)
	beginStop()
	testkit.OK(t, err)
	appendEvent(t, db, "task:merged", row.ID)
	stop()
	list, err := os.ReadFile(filepath.Join(root, "TODO.md"))
	testkit.OK(t, err)
	testkit.Equal(t, string(list), "- [x] Mend it\n")
}
