package orchestrator_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// withProgram puts a program of the machine on the PATH, so the test cannot be parallel.
func withProgram(t *testing.T, name string) {
	t.Helper()
	skipGitIfShort(t)
	bin := t.TempDir()
	testkit.OK(t, os.Symlink(testkit.Program(t, name), filepath.Join(bin, name)))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
}

func TestAFreshCloneHasTheLFSFilesThatWereMerged(t *testing.T) {
	withProgram(t, "git-lfs")
	d, hub, fresh := inRepository(t, `{"orchestrator":{"remote":"origin"}}`), t.TempDir(), t.TempDir()
	d.git("lfs", "install", "--local")
	testkit.Commit(t, d.dir, ".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n")
	d.git("clone", "--quiet", "--bare", ".", hub)
	d.git("remote", "add", "origin", hub)

	task := d.wait(d.createShellTask("echo video > a.bin", `,"merge":true,"maxAttempts":1,"verify":["grep video a.bin"]`))
	testkit.Equal(t, task.Text("error.message")+task.Text("changes.merged"), "true")
	d.git("clone", "--quiet", "--config", "filter.lfs.process=git-lfs filter-process", hub, fresh)
	content, err := os.ReadFile(filepath.Join(fresh, "a.bin"))
	testkit.OK(t, err)
	testkit.Equal(t, string(content), "video\n")
}

func TestASecretInAFileThatGitCryptEncryptsIsCheckedAndMerged(t *testing.T) {
	withProgram(t, "git-crypt")
	d := inRepository(t, `{}`)
	unlock := exec.Command("git-crypt", "init")
	unlock.Dir = d.dir
	testkit.OK(t, unlock.Run())
	testkit.Commit(t, d.dir, ".gitattributes", "*.key filter=git-crypt diff=git-crypt\n", "a.key", "old\n")

	const token = "k7Qm2xVb9LpR4sTzW8nYc3HdJ6fGa1Ue5oKi"
	task := d.wait(d.createShellTask("grep old a.key && printf ghp_%s "+token+" > a.key && git commit -qam Rotate", `,"merge":true,"maxAttempts":1,"verify":["grep -q ghp_ a.key"]`))
	testkit.Equal(t, task.Text("error.message")+task.Text("verified")+task.Text("changes.merged"), "truetrue")
	testkit.Equal(t, d.read("a.key"), "ghp_"+token)
	testkit.Lacks(t, d.git("show", "main:a.key"), token)
}
