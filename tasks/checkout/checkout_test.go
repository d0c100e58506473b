package checkout_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

var base = checkout.Base{Name: "main"}

func TestMain(m *testing.M) { testkit.Main(m) }

// slow begins a test that the quick run leaves out.
func slow(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("runs git dozens of times")
	}
	t.Parallel()
}

// open returns a repository whose branch main has the file a.txt.
func open(t *testing.T) *checkout.Repo {
	t.Helper()
	root := t.TempDir()
	testkit.Commit(t, root, "a.txt", "one\n")
	return openAt(t, root)
}

func openAt(t *testing.T, root string) *checkout.Repo {
	t.Helper()
	p := project.Project{Root: root, State: t.TempDir()}
	checkouts := p.Checkouts()
	t.Cleanup(func() { testkit.NoCheckouts(t, checkouts) })
	return checkout.Open(p, []string{"PATH=" + os.Getenv("PATH"), "GIT_DIR=/nowhere"}, func() sandbox.Config { return sandbox.Config{Project: p, Environ: os.Environ()} })
}

// begin starts work in a worktree on a branch.
func begin(t *testing.T, repo *checkout.Repo, branch string, setUp ...string) *checkout.Tree {
	t.Helper()
	tree, _, _, err := repo.Checkout(t.Context(), checkout.Plan{Name: filepath.Base(branch), Branch: branch, Base: base}, io.Discard)
	testkit.OK(t, err)
	testkit.OK(t, tree.SetUp(proc.NewOwner(tree.Dir).Context(t.Context()), setUp, nil, io.Discard))
	testkit.OK(t, tree.Begin())
	return tree
}

// finish writes a file, commits the work and removes the worktree.
func finish(t *testing.T, tree *checkout.Tree, name, content string) string {
	t.Helper()
	testkit.Write(t, tree.Dir, name, content)
	testkit.OK(t, errors.Join(tree.End(t.Context(), "Work", io.Discard), tree.Remove()))
	return tree.Commit()
}

// merge builds a branch's merge with main.
func merge(t *testing.T, repo *checkout.Repo, branch string) (checkout.MergeCandidate, []string) {
	t.Helper()
	candidate, err := repo.PlanMerge(t.Context(), branch, "", "", base)
	testkit.OK(t, err)
	tree, conflicts, err := repo.BuildMerge(t.Context(), branch, "Merge", base, &candidate, io.Discard)
	testkit.OK(t, err)
	if tree != nil {
		testkit.OK(t, tree.Remove())
	}
	return candidate, conflicts
}

func TestTheWorkIsCommittedWithoutTheSetUpsFiles(t *testing.T) {
	t.Parallel()
	repo := open(t)
	commit := finish(t, begin(t, repo, "task", "echo secret > env; echo lock >> a.txt"), "b.txt", "b")
	changes, err := (&checkout.TaskBranch{Repo: repo}).ChangesAt(t.Context(), commit, "main")
	testkit.OK(t, err)
	testkit.Equal(t, changes.Files, []string{"b.txt"})
}

func TestWorkOnAnotherBranchIsBroughtBack(t *testing.T) {
	t.Parallel()
	repo := open(t)
	tree := begin(t, repo, "task")
	testkit.Git(t, tree.Dir, "checkout", "--quiet", "-b", "elsewhere")
	finish(t, tree, "c.txt", "x")
	testkit.Equal(t, testkit.Git(t, repo.Root(), "show", "task:c.txt"), "x")
	testkit.Equal(t, repo.Tip(t.Context(), "elsewhere"), "")
}

func TestWorkLeftByACrashIsCommitted(t *testing.T) {
	t.Parallel()
	repo := open(t)
	testkit.Write(t, begin(t, repo, "task").Dir, "b.txt", "half")
	testkit.OK(t, repo.RecoverWorktree(t.Context(), "task", "task"))
	testkit.Equal(t, testkit.Git(t, repo.Root(), "show", "task:b.txt"), "half")
}

func TestAMergeLandsOnlyOnTheCommitThatItWasBuiltOn(t *testing.T) {
	t.Parallel()
	repo, ctx := open(t), t.Context()
	finish(t, begin(t, repo, "task"), "a.txt", "two\n")
	finish(t, begin(t, repo, "rival"), "a.txt", "three\n")
	stale, _ := merge(t, repo, "task")
	testkit.Commit(t, repo.Root(), "b.txt", "b")
	testkit.Equal(t, repo.Land(ctx, base, alone(stale)), checkout.ErrMoved)
	testkit.Equal(t, repo.DeleteMergedBranch(ctx, "task", "main"), false)

	fresh, _ := merge(t, repo, "task")
	testkit.OK(t, repo.Land(ctx, base, alone(fresh)))
	testkit.Equal(t, repo.Tip(ctx, "main"), fresh.Commit)
	testkit.Equal(t, testkit.Git(t, repo.Root(), "status", "--porcelain"), "")
	testkit.Equal(t, repo.DeleteMergedBranch(ctx, "task", "main"), true)
	_, conflicts := merge(t, repo, "rival")
	testkit.Equal(t, conflicts, []string{"a.txt"})
}

func TestABranchIsRestoredFromItsPublishedCommit(t *testing.T) {
	t.Parallel()
	repo, ctx, remote := open(t), t.Context(), t.TempDir()
	testkit.Git(t, remote, "init", "--quiet", "--bare")
	const branch = checkout.BranchPrefix + "task"
	commit := finish(t, begin(t, repo, branch), "b.txt", "b")
	testkit.Equal(t, repo.RemoteHas(ctx, remote, branch, commit), false)
	testkit.OK(t, repo.Publish(ctx, remote, branch, "1", commit))
	testkit.Equal(t, repo.RemoteHas(ctx, remote, branch, commit), true)

	other := open(t)
	_, err := other.RestoreBranch(ctx, checkout.Secrets{}, remote, branch, commit)
	testkit.OK(t, err)
	testkit.Equal(t, other.Tip(ctx, branch), commit)
}
