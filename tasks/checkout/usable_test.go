package checkout_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

func TestARepositoryThatGitCannotUseIsRefused(t *testing.T) {
	for name, c := range map[string]struct{ file, content, reason string }{
		"a broken config":      {"config", "[core", "bad config"},
		"an unknown format":    {"config", "[core]\nrepositoryformatversion = 9", "repo version"},
		"an unknown extension": {"config", "[core]\nrepositoryformatversion = 1\n[extensions]\nfuture = 1", "future"},
		"an empty HEAD":        {"HEAD", "", "lacks a valid HEAD"},
		"a broken branch":      {"refs/heads/main", "nonsense", "git cannot use"},
		"a missing commit":     {"refs/heads/main", "1234567890123456789012345678901234567890", "git cannot use"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := open(t)
			testkit.Write(t, repo.Root(), ".git/"+c.file, c.content)
			_, err := repo.Inspect(t.Context(), "", "", "")
			testkit.Fails(t, err, c.reason)
		})
	}
}

func TestARepositoryOfAnotherUserIsRefused(t *testing.T) {
	root := open(t).Root()
	t.Setenv("PATH", filepath.Dir(testkit.Program(t, "git"))) // the oldest git has this rule only with a distribution's patches
	environ := []string{"PATH=" + os.Getenv("PATH")}
	if os.Chown(root, 65534, 65534) != nil { // only root may
		environ = append(environ, "GIT_TEST_ASSUME_DIFFERENT_OWNER=1")
	}
	_, err := checkout.Open(project.Project{Root: root, State: t.TempDir()}, environ, nil).Inspect(t.Context(), "", "", "")
	testkit.Fails(t, err, "dubious ownership", "safe.directory")
}

func TestAGitThatIsMissingOrTooOldIsRefused(t *testing.T) {
	repo, bin := open(t), t.TempDir()
	t.Setenv("PATH", bin)
	_, err := repo.Inspect(t.Context(), "", "", "")
	testkit.Fails(t, err, "git is not on PATH")
	testkit.OK(t, os.Chmod(testkit.Write(t, bin, "git", "#!/bin/sh\necho git version 2.33.8"), 0o700))
	_, err = repo.Inspect(t.Context(), "", "", "")
	testkit.Fails(t, err, "2.33.8 is too old", "2.34")
}

func TestAProjectWithNothingCommittedIsAPlainFolder(t *testing.T) {
	t.Parallel()
	fresh, stray := t.TempDir(), t.TempDir()
	testkit.Git(t, fresh, "init", "--quiet")
	testkit.OK(t, os.Mkdir(filepath.Join(stray, ".git"), 0o755))
	for _, root := range []string{fresh, stray, filepath.Dir(testkit.Write(t, open(t).Root(), "untracked/a.txt", "a"))} {
		state, err := openAt(t, root).Inspect(t.Context(), "", "", "")
		testkit.OK(t, err)
		testkit.Equal(t, state.Base, "")
	}
}

func TestTheFolderOfABareRepositoryIsRefused(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	testkit.Git(t, root, "init", "--quiet", "--bare")
	_, err := openAt(t, root).Inspect(t.Context(), "", "", "")
	testkit.Fails(t, err, "is a bare repository")
}

func TestABranchNamedClaudeFlowIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	repo := open(t)
	testkit.Git(t, repo.Root(), "branch", "claude-flow")
	_, err := repo.Inspect(t.Context(), "", "", "")
	testkit.Fails(t, err, "git branch -m claude-flow")
}

func TestUntrackedFilesAreNamedWhateverStatusWouldShow(t *testing.T) {
	t.Parallel()
	repo := open(t)
	testkit.Write(t, repo.Root(), ".git/config", "[status]\nshowUntrackedFiles = no\nbranch = true\n[color]\nui = always")
	testkit.Write(t, repo.Root(), "new.txt", "")
	state, err := repo.Inspect(t.Context(), "", "", "")
	testkit.OK(t, err)
	testkit.Equal(t, state.Uncommitted, []string{"new.txt"})
}
