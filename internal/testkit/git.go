package testkit

import (
	"os/exec"
	"path/filepath"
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

// NoCheckouts fails the test if anything is left in a project's folder of checkouts, or in any that matches it as a pattern.
func NoCheckouts(t testing.TB, folder string) {
	t.Helper()
	left, err := filepath.Glob(filepath.Join(folder, "*"))
	OK(t, err)
	if len(left) > 0 {
		t.Errorf("checkouts remain: %q", left)
	}
}
