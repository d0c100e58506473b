package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestWithClone(t *testing.T) {
	_, err := exec.LookPath("git")
	testkit.Need(t, err == nil, "git")
	origin, dir := t.TempDir(), t.TempDir()
	start := func(repository, script string) (string, error) {
		c := exec.Command(filepath.Join(testkit.Root(), "deploy", "with-clone"), "sh", "-ec", script)
		c.Dir, c.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "REPOSITORY=" + repository}
		out, err := c.CombinedOutput()
		return string(out), err
	}
	testkit.Commit(t, origin, "a.txt", "first\n", ".claude-flow/workflows/w.yaml", "name: w\n")
	testkit.Write(t, dir, ".claude-flow/state/.gitignore", "*\n")
	testkit.Write(t, dir, ".clone/half", "left by a clone that was cut off")

	for _, wrong := range []string{"", filepath.Join(origin, "missing")} {
		if out, err := start(wrong, "true"); err == nil {
			t.Errorf("it started with the repository %q: %s", wrong, out)
		}
	}

	out, err := start(origin, `git status --short; cat a.txt .claude-flow/workflows/w.yaml; echo "${REPOSITORY-unset}"; echo edited >a.txt`)
	testkit.OK(t, err)
	testkit.Equal(t, out, "first\nname: w\nunset\n")

	out, err = start("file://"+origin, "cat a.txt; git remote get-url origin")
	testkit.OK(t, err)
	testkit.Equal(t, out, "edited\nfile://"+origin+"\n")
}
