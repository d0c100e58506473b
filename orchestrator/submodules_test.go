package orchestrator_test

import (
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestChecksReadASubmoduleAndAnEditToItLands(t *testing.T) {
	t.Parallel()
	d, upstream := inRepository(t, `{"orchestrator":{"worktreeSetup":["echo built > lib/built; echo built >> lib/lock"]}}`), t.TempDir()
	testkit.Commit(t, upstream, "lib.txt", "old\n", "lock", "")
	d.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", upstream, "lib")
	d.git("commit", "--quiet", "-m", "Add lib")

	task := d.wait(d.createShellTask("grep old lib/lib.txt && echo new > lib/lib.txt", `,"merge":true,"maxAttempts":1,"verify":["grep new lib/lib.txt && git -C lib log"]`))
	testkit.Equal(t, task.Text("error.message")+task.Text("verified")+task.Text("changes.merged"), "truetrue")
	testkit.Equal(t, d.read("lib/lib.txt")+d.git("status", "--porcelain", "lib"), "new\n")
	testkit.Equal(t, testkit.Git(t, filepath.Join(d.dir, "lib"), "diff", "--name-only", "main", "claude-flow/"+task.Text("id")), "lib.txt")
}
