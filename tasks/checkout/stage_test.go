package checkout_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

func TestTheCommitHasTheFilesAsTheAgentLeftThem(t *testing.T) {
	slow(t)
	for name, c := range map[string]struct{ script, want string }{
		"a file becomes a folder":     {"rm a.txt; mkdir a.txt; touch a.txt/new a.txt/x.log", "a.txt/new dir/b"},
		"a folder becomes a file":     {"rm -r dir; touch dir", "a.txt dir"},
		"a folder becomes a symlink":  {"mv dir moved; ln -s moved dir", "a.txt dir moved/b"},
		"only the letter case":        {"mv a.txt A.txt", "A.txt dir/b"},
		"an ignored file is intended": {"touch x.log; git add --force --intent-to-add x.log", "a.txt dir/b x.log"},
		"a sparse checkout":           {"git sparse-checkout set other; touch new", "a.txt dir/b new"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := open(t)
			testkit.Commit(t, repo.Root(), "dir/b", "b")
			testkit.Write(t, repo.Root(), ".git/info/exclude", "*.log\n")
			testkit.Git(t, repo.Root(), "config", "core.ignoreCase", "true") // as on a disk of another kind than the checkouts'
			tree := begin(t, repo, "task")
			shell(t, tree, c.script)
			testkit.OK(t, errors.Join(tree.End(t.Context(), "Work", io.Discard), tree.Remove()))
			testkit.Equal(t, strings.Fields(testkit.Git(t, repo.Root(), "ls-tree", "-r", "--name-only", "task")), strings.Fields(c.want))
		})
	}
}

// diverged returns a repository in which main and task conflict in a.txt. Only main has kept.log, which git ignores.
func diverged(t *testing.T) *checkout.Repo {
	t.Helper()
	repo := open(t)
	finish(t, begin(t, repo, "task"), "a.txt", "ours\n")
	testkit.Commit(t, repo.Root(), "kept.log", "tracked")
	testkit.Commit(t, repo.Root(), "a.txt", "theirs\n")
	testkit.Write(t, repo.Root(), ".git/info/exclude", "*.log\n")
	return repo
}

func TestAMergeThatTheAgentLeavesOpenKeepsWhatItBrought(t *testing.T) {
	slow(t)
	repo := diverged(t)
	tree := begin(t, repo, "task")
	shell(t, tree, "git merge main || true")
	finish(t, tree, "a.txt", "both\n")
	testkit.Equal(t, testkit.Git(t, repo.Root(), "diff", "--name-only", "main", "task"), "a.txt")
	testkit.Equal(t, testkit.Git(t, repo.Root(), "rev-parse", "task^2"), repo.Tip(t.Context(), "main"))
}

func TestACheckoutThatIsWipedDuringAMergeIsPutBack(t *testing.T) {
	slow(t)
	repo := diverged(t)
	before := repo.Tip(t.Context(), "task")
	tree, _, _, err := repo.Checkout(t.Context(), checkout.Plan{Name: "task", Branch: "task", Base: base, Refresh: true}, io.Discard)
	testkit.OK(t, err)
	testkit.OK(t, tree.Begin())
	shell(t, tree, "rm -rf .git *")
	testkit.Equal(t, tree.End(t.Context(), "Work", io.Discard), checkout.ErrWiped)
	testkit.Equal(t, repo.Tip(t.Context(), "task"), before)
	testkit.OK(t, tree.Remove())
}

func TestASubmoduleFromTheSetUpWorksAndIsNoChange(t *testing.T) {
	slow(t)
	repo := open(t)
	testkit.Write(t, repo.Root(), "lib/lib.txt", "")
	testkit.Commit(t, repo.Root()+"/lib", "lib.txt", "lib")
	testkit.Git(t, repo.Root(), "submodule", "add", repo.Root()+"/lib", "lib")
	testkit.Commit(t, repo.Root(), "b.txt", "b")
	tree := begin(t, repo, "task", "git -c protocol.file.allow=always submodule update --init")
	shell(t, tree, "echo two > a.txt; git commit -qam mine; touch new")
	testkit.OK(t, tree.End(t.Context(), "Work", io.Discard))
	testkit.Equal(t, shell(t, tree, "git status --porcelain; git -C lib ls-files; git diff --name-only main"), "lib.txt\na.txt\nnew")
	testkit.OK(t, tree.Remove())
}
