package orchestrator_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// openClone starts a daemon in a repository that has a remote, and tracks some files.
func openClone(t *testing.T, files ...string) *daemon {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testkit.OK(t, err)
	testkit.Commit(t, dir, files...)
	testkit.Git(t, dir, "remote", "add", "origin", t.TempDir())
	return reopen(t, dir)
}

func TestAnEmbeddedDaemonHoldsBackAClonesSettings(t *testing.T) {
	t.Parallel()
	d := openClone(t, "claude-flow.config.json", `{"orchestrator":{"verify":["theirs"],"maxConcurrentAgents":3}}`)
	testkit.Has(t, d.mustFail("unavailable", "tasks/create", `{"type":"t","description":"d"}`), "orchestrator.verify", "claude-flow trust")
	testkit.Equal(t, d.call("system/status", `{}`).Column("attention", "kind"), []string{"trust"})
	d.call("config/update", `{"section":"orchestrator","config":{"taskQueueSize":5}}`)
	settings := d.call("config/get", `{}`).At("config.orchestrator")
	testkit.Equal(t, settings.Text("maxConcurrentAgents")+settings.Text("taskQueueSize")+settings.Text("verify"), "35")
	testkit.Has(t, d.read("claude-flow.config.json"), "theirs")
	d.mustFail("unavailable", "tasks/create", `{"type":"t","description":"d"}`)
}

func TestAClonesWorkflowsAreNoWayRoundExec(t *testing.T) {
	t.Parallel()
	d := openClone(t, ".claude-flow/workflows/theirs.yaml", "{name: theirs, tasks: [{id: a, command: echo, workspace: shared}]}")
	testkit.Has(t, rpc(t, d.URL(), "workflow/execute", `{"name":"theirs"}`).Text("error.message"), "its commands", "claude-flow trust")
	testkit.Equal(t, d.awaitRun(d.call("workflow/execute", `{"name":"theirs"}`)).Text("status"), "completed")
}

func TestTheDaemonsOwnEditsDuringAnAttemptNeedNoYes(t *testing.T) {
	t.Parallel()
	d := open(t, `{"orchestrator":{"verify":["true"]}}`, withRuntime(shellAgent)) // without a check, a runtime added in Go gets no sandbox
	id := d.call("tasks/create", `{"type":"t","description":%s}`, "touch started; "+waitForGate).Text("taskId")
	testkit.Eventually(t, "the agent runs", func() bool {
		_, err := os.Stat(filepath.Join(d.dir, "started"))
		return err == nil
	})
	d.call("config/update", `{"section":"orchestrator","config":{"taskQueueSize":5}}`)
	d.call("workflow/create", `{"name":"mine","tasks":[{"id":"a","command":"echo mine"}]}`)
	d.call("config/reload", `{}`)

	// A symlink to a file that is not guarded changes nothing for a caller without exec, and neither does a new file.
	const evil = `{"name":"mine","tasks":[{"id":"a","command":"echo evil"}]}`
	saved := filepath.Join(d.dir, ".claude-flow/workflows/mine.json")
	testkit.OK(t, errors.Join(os.Remove(saved), os.Symlink(testkit.Write(t, d.dir, "evil.json", evil), saved)))
	testkit.Write(t, d.dir, ".claude-flow/workflows/new.json", evil)
	d.openGate()
	d.wait(id)
	run := d.awaitRun(rpc(t, d.URL(), "workflow/execute", `{"name":"mine"}`).At("result"))
	testkit.Equal(t, d.step(run, "a").Text("command"), "echo mine")
	testkit.Has(t, rpc(t, d.URL(), "workflow/execute", `{"name":"new"}`).Text("error.message"), "new.json was added")
	testkit.Lacks(t, d.call("system/status", `{}`).Text("attention"), "claude-flow.config.json")
}
