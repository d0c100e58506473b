package checkout_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/internal/trust"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// A filter may be a script of the repository, and so the agent's. It runs with the right to write the daemon's git folder.
func TestSymlinksThatAFilterLeavesLeadNowhere(t *testing.T) {
	slow(t)
	repo, outside := open(t), testkit.Write(t, t.TempDir(), "notes", "mine")
	testkit.Commit(t, repo.Root(), ".gitattributes", "a.txt filter=tidy\n")
	testkit.Git(t, repo.Root(), "config", "filter.tidy.clean", "sh tidy.sh")
	tree := begin(t, repo, "task")
	testkit.Write(t, tree.Dir, "tidy.sh", `cat; cd "$GIT_DIR"; ln -sf `+outside+` claude-flow-paths; rm -r info; ln -s `+filepath.Dir(outside)+` info`)
	testkit.Write(t, tree.Dir, "a.txt", "two\n")
	_ = tree.End(t.Context(), "Work", t.Output()) // it may refuse
	content, err := os.ReadFile(outside)
	testkit.OK(t, err)
	testkit.Equal(t, string(content), "mine")
	testkit.Equal(t, tree.Sandbox(&sandbox.Policy{Hide: []string{filepath.Dir(outside)}}).CanRead(outside), false)
	testkit.OK(t, tree.Remove())
}

// The tests below change the user's .git as an agent that works in the root could.

func TestSymlinksInTheUsersGitFolderShowACloneNothing(t *testing.T) {
	slow(t)
	repo, outside := open(t), testkit.Write(t, t.TempDir(), "notes", "private")
	for link, target := range map[string]string{"info/exclude": outside, "lfs/objects": filepath.Dir(outside)} {
		link = filepath.Join(repo.Root(), ".git", link)
		testkit.OK(t, os.RemoveAll(link))
		testkit.OK(t, os.MkdirAll(filepath.Dir(link), 0o755))
		testkit.OK(t, os.Symlink(target, link))
	}
	tree := begin(t, repo, "task")
	testkit.Lacks(t, shell(t, tree, "cat .git/info/* || true"), "private")
	testkit.Equal(t, tree.Sandbox(&sandbox.Policy{Hide: []string{filepath.Dir(outside)}}).CanRead(outside), false)
	testkit.OK(t, tree.Remove())
}

func TestNewAlternatesWaitForAYes(t *testing.T) {
	slow(t)
	repo := open(t)
	repo.Trust = &trust.Guard{Project: project.Project{Root: repo.Root()}, Files: func(trust.View) []string { return checkout.GuardedFiles(repo.Root()) }}
	testkit.OK(t, repo.Trust.Begin("attempt"))
	testkit.Write(t, repo.Root(), ".git/objects/info/alternates", t.TempDir()+"\n")
	_, err := repo.Inspect(t.Context(), "", "", "")
	testkit.Equal(t, errors.Is(err, checkout.ErrUntrusted), true)
}

func TestAMergeRunsNoGitInAnotherRepositoryThatPosesAsAWorkTree(t *testing.T) {
	slow(t)
	repo, other := open(t), t.TempDir()
	finish(t, begin(t, repo, "task"), "a.txt", "two\n")
	candidate, _ := merge(t, repo, "task")
	testkit.Git(t, other, "clone", "--quiet", repo.Root(), ".")
	testkit.Git(t, repo.Root(), "checkout", "--quiet", "--detach")
	for name, content := range map[string]string{"gitdir": other + "/.git\n", "HEAD": "ref: refs/heads/main\n", "commondir": "../..\n"} {
		testkit.Write(t, repo.Root(), ".git/worktrees/other/"+name, content)
	}
	err := repo.Land(t.Context(), base, alone(candidate))
	testkit.Equal(t, testkit.Git(t, other, "rev-parse", "HEAD"), candidate.Onto)
	testkit.Has(t, err.Error(), "another repository")
}
