package tools_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestAPathOutsideTheProjectOrPrivateToItNeedsExec(t *testing.T) {
	h := newHarness(t, storetest.SQLite(t))
	testkit.Write(t, h.root, "src/a.go", "")
	testkit.OK(t, os.Symlink(t.TempDir(), filepath.Join(h.root, "link")))
	limited := h.with("tools.invoke")
	testkit.Equal(t, limited.call("count_lines", `{"path":"src/../src"}`).Text("files"), "1")
	for _, path := range []string{"..", "link", "link/missing", ".git", ".env", ".claude-flow/state", "claude-flow.config.json"} {
		testkit.Has(t, limited.refused(fault.Forbidden, "count_lines", `{"path":%s}`, path), `"exec"`)
	}
	testkit.Equal(t, h.with("tools.invoke", auth.Exec).call("count_lines", `{"path":"link"}`).Text("files"), "0")
}

func TestAnAgentsFolderIsKeptRelativeToTheRoot(t *testing.T) {
	h := newHarness(t, storetest.SQLite(t))
	file := testkit.Write(t, h.root, "src/a.go", "")
	const spawn = `{"type":"t","name":"n","runtime":"external","workingDirectory":%s}`
	testkit.Equal(t, h.call("agents/spawn", spawn, filepath.Dir(file)).Text("profile.workingDirectory"), "src")
	testkit.Has(t, h.refused(fault.Invalid, "agents/spawn", spawn, file), "is not a folder")
}

func TestCreatingATaskNeedsThePermissionsOfWhatItDoes(t *testing.T) {
	h := newHarness(t, storetest.SQLite(t))
	for field, permission := range map[string]string{
		`"command":"true"`: "exec", `"verify":[]`: "exec", `"env":{"A":"b"}`: "exec", `"merge":true`: "tasks.merge",
	} {
		message := h.with("tasks.create").refused(fault.Forbidden, "tasks/create", `{"type":"t","description":"d",`+field+`}`)
		testkit.Has(t, message, `"`+permission+`"`)
	}
}

func TestRetryingATaskNeedsWhatCreatingItDid(t *testing.T) {
	h := newHarness(t, storetest.SQLite(t))
	id := h.createTask(`"command":"true"`)
	h.call("tasks/cancel", `{"taskId":%s}`, id)
	testkit.Has(t, h.with("tasks.create").refused(fault.Forbidden, "tasks/retry", `{"taskId":%s}`, id), `"exec"`)
	testkit.Equal(t, h.with("tasks.create", auth.Exec).call("tasks/retry", `{"taskId":%s}`, id).Text("task.status"), "queued")
}

func TestAnIdempotencyKeyDoesNotRevealAnotherCallersTask(t *testing.T) {
	h := newHarness(t, storetest.SQLite(t))
	const task = `{"type":"t","description":"d","command":"true","idempotencyKey":"k"}`
	id := h.call("tasks/create", task).Text("taskId")
	testkit.Has(t, h.with("tasks.create", auth.Exec).refused(fault.Forbidden, "tasks/create", task), `"tasks.status"`)
	testkit.Equal(t, h.with("tasks.create", "tasks.status", auth.Exec).call("tasks/create", task).Text("taskId"), id)
}

func TestAnAttemptReadsItsOwnTaskAndChangesOnlyItsChildren(t *testing.T) {
	h := newHarness(t, storetest.SQLite(t))
	h.settings.Get().Sandbox.Mode = "off" // or it could not delegate to an external agent
	h.spawnExternal("worker")
	own := h.createTask(`"assignToAgent":"worker"`)
	h.call("tasks/claim", `{"agentId":"worker"}`)
	other := h.createTask(`"command":"true"`)
	attempt := h.as(auth.Attempt(own, "", ""))
	h.spawnExternal("helper")
	child := attempt.createTask(`"assignToAgent":"helper"`)

	testkit.Equal(t, attempt.call("tasks/status", `{"taskId":%s}`, own).Text("task.status"), "running")
	testkit.Has(t, attempt.refused(fault.Forbidden, "tasks/status", `{"taskId":%s}`, other), "is neither")
	testkit.Has(t, attempt.refused(fault.Forbidden, "tasks/cancel", `{"taskId":%s}`, own), "only the task's children")
	testkit.Equal(t, attempt.call("tasks/cancel", `{"taskId":%s}`, child).Text("status"), "cancelled")
}
