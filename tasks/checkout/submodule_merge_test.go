package checkout_test

import (
	"errors"
	"io"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/internal/trust"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

func TestTwoTasksChangesToASubmoduleAreMerged(t *testing.T) {
	repo, _, lib := withNestedSubmodule(t)
	runIn(t, repo, "first", "touch lib/first lib/inner/first")
	runIn(t, repo, "second", "touch lib/second lib/inner/second")
	landBranch(t, repo, "first")
	landBranch(t, repo, "second")
	testkit.Equal(t, testkit.Git(t, repo.Root(), "status", "--porcelain"), "")
	testkit.Equal(t, filesOf(t, lib, "HEAD"), ".gitmodules first inner lib.txt second")
	testkit.Equal(t, filesOf(t, filepath.Join(lib, "inner"), "HEAD"), "first inner.txt second")
}

func TestAConflictInASubmoduleGoesBackToTheAgent(t *testing.T) {
	repo, _, lib := withSubmodule(t)
	ctx := t.Context()
	runIn(t, repo, "first", "echo first > lib/lib.txt")
	runIn(t, repo, "second", "echo second > lib/lib.txt")
	landBranch(t, repo, "first")
	_, conflicts := merge(t, repo, "second")
	testkit.Equal(t, conflicts, []string{"lib/lib.txt"})

	for _, c := range []struct {
		script     string
		unresolved int
	}{{"grep first lib/lib.txt; grep second lib/lib.txt", 1}, {"echo both > lib/lib.txt", 0}} {
		tree, _, onto, err := repo.Checkout(ctx, checkout.Plan{Name: "second", Branch: "second", Base: base, Refresh: true}, io.Discard)
		testkit.OK(t, err)
		testkit.OK(t, tree.Begin())
		shell(t, tree, c.script)
		testkit.OK(t, tree.End(ctx, "Work", io.Discard))
		testkit.Equal(t, len(tree.Unresolved(ctx, onto, conflicts)), c.unresolved)
		testkit.OK(t, tree.Remove())
	}
	landBranch(t, repo, "second")
	testkit.Equal(t, testkit.Git(t, lib, "show", "HEAD:lib.txt"), "both")
}

func TestAChildsWorkInASubmoduleJoinsItsParents(t *testing.T) {
	repo, _, lib := withSubmodule(t)
	ctx, onto := t.Context(), checkout.Base{Name: taskBranch}
	parent := begin(t, repo, taskBranch)
	shell(t, parent, "touch lib/early")
	child, _, _, err := repo.Checkout(ctx, checkout.Plan{Name: "child", Branch: "child", Base: onto}, io.Discard)
	testkit.OK(t, err)
	testkit.OK(t, child.Begin())
	shell(t, child, "ls lib/early")
	finish(t, child, "lib/child", "")
	shell(t, parent, "touch lib/late")
	candidate, err := repo.PlanMerge(ctx, "child", "", "", onto)
	testkit.OK(t, err)
	tree, _, err := repo.BuildMerge(ctx, "child", "Merge", onto, &candidate, io.Discard)
	testkit.OK(t, err)
	testkit.OK(t, errors.Join(tree.Remove(), repo.Land(ctx, onto, alone(candidate))))
	testkit.Equal(t, shell(t, parent, "git status --porcelain; ls lib/child"), "lib/child")
	finish(t, parent, "lib/last", "")
	testkit.Equal(t, filesOf(t, lib, gitlink(t, repo, taskBranch)), "child early last late lib.txt")
}

func TestASecretInASubmoduleIsFoundAndTakenOut(t *testing.T) {
	repo, _, lib := withSubmodule(t)
	ctx := t.Context()
	b := &checkout.TaskBranch{Repo: repo, Plan: checkout.Plan{Branch: taskBranch}, Secrets: checkout.Secrets{Known: secret.NewSet([]string{password})}}
	runIn(t, repo, taskBranch, "echo "+password+" > lib/lib.txt")
	testkit.Has(t, findLeaks(t, b).Error(), "the work adds a secret in lib.txt:1 of the submodule lib")
	runIn(t, repo, taskBranch, "echo clean > lib/lib.txt")
	leaks := findLeaks(t, b)
	testkit.Has(t, leaks.Error(), "history has a secret")
	_, err := b.RemoveLeaks(ctx, repo.Tip(ctx, taskBranch), "main", "Work", leaks)
	testkit.OK(t, err)
	testkit.Equal(t, len(findLeaks(t, b)), 0)
	history := testkit.Git(t, lib, "log", "--patch", gitlink(t, repo, taskBranch))
	testkit.Has(t, history, "+clean")
	testkit.Lacks(t, history, password)
}

func TestTheSetUpsFilesStayOutOfASubmodulesHistory(t *testing.T) {
	repo, _, lib := withSubmodule(t)
	tree := begin(t, repo, taskBranch, "echo private > lib/env")
	shell(t, tree, "cd lib; touch new; git add -A; git commit -qm mine")
	finish(t, tree, "b.txt", "b")
	testkit.Lacks(t, testkit.Git(t, lib, "log", "--patch", taskBranch), "private")
}

func TestAChangeToASubmodulesSettingsWaitsForAYes(t *testing.T) {
	repo, server, lib := withSubmodule(t)
	other := serveGit(t)
	testkit.Git(t, repo.Root(), "update-index", "--cacheinfo", "160000,"+server.commit(t, "lib", "lib.txt", "newer")+",lib")
	testkit.Git(t, repo.Root(), "commit", "--quiet", "-m", "Update lib")
	repo.Trust = &trust.Guard{Project: project.Project{Root: repo.Root()}, Files: func(trust.View) []string { return checkout.GuardedFiles(repo.Root()) }}
	testkit.OK(t, repo.Trust.Begin("attempt"))
	testkit.Git(t, lib, "remote", "set-url", "origin", other.url+"/private") // as an agent in the root could
	_, _, _, err := repo.Checkout(t.Context(), checkout.Plan{Name: "task", Branch: "task", Base: base}, io.Discard)
	testkit.Equal(t, errors.Is(err, checkout.ErrUntrusted), true)
	testkit.Equal(t, other.requests.Load(), 0)
}
