package testkit

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Git runs git in a folder, with an author's name and address set, and returns its output.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	command := exec.Command("git", append([]string{"-c", "user.name=a", "-c", "user.email=a@example.com"}, args...)...)
	command.Dir = dir
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("git %q: %v: %s", args, err, out)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// Commit commits files, given as pairs of name and content. If the folder is not a repository, it becomes one, on the branch main.
func Commit(t testing.TB, dir string, files ...string) {
	t.Helper()
	Git(t, dir, "init", "--quiet", "--initial-branch=main")
	for pair := range slices.Chunk(files, 2) {
		Git(t, dir, "add", Write(t, dir, pair[0], pair[1]))
	}
	Git(t, dir, "commit", "--quiet", "-m", "Change "+files[0])
}

// NoWorktrees fails the test if a repository has a linked worktree.
func NoWorktrees(t testing.TB, dir string) {
	t.Helper()
	if list := Git(t, dir, "worktree", "list"); strings.Contains(list, "\n") {
		t.Errorf("worktrees remain:\n%s", list)
	}
}
