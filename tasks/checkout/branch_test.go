package checkout_test

import (
	"os"
	"testing"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

func TestOnlyWorkThatTheRemoteHasIsFetched(t *testing.T) {
	t.Parallel()
	const branch = checkout.BranchPrefix + "task_1"
	root, remote := t.TempDir(), t.TempDir()
	testkit.Git(t, remote, "init", "--bare")
	testkit.Commit(t, root, "a", "base")
	testkit.Git(t, root, "remote", "add", "origin", remote)
	testkit.Git(t, root, "push", "origin", "main")
	testkit.Commit(t, root, "a", "work")
	accepted := &tasks.Changes{Branch: branch, Commit: testkit.Git(t, root, "rev-parse", "HEAD")}
	w := checkout.TaskBranch{
		Repo: checkout.Open(project.Project{Root: root, State: t.TempDir()}, os.Environ(), nil),
		Plan: checkout.Plan{Branch: branch, Base: checkout.Base{Name: "main", Remote: "origin"}},
	}

	changes, err := w.SyncForPerson(t.Context(), accepted)
	testkit.OK(t, err)
	testkit.Lacks(t, testkit.Git(t, remote, "for-each-ref"), branch)
	testkit.Equal(t, changes, nil)

	testkit.OK(t, w.Repo.Publish(t.Context(), "origin", branch, "1", accepted.Commit))
	_, err = w.SyncForPerson(t.Context(), accepted)
	testkit.OK(t, err)
	testkit.Equal(t, w.Repo.Tip(t.Context(), branch), accepted.Commit)
}
