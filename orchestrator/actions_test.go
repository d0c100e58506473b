package orchestrator_test

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestAnActionOnATaskThatHasChangedIsRefused(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	id := d.create(`"command":"false","maxAttempts":1`)
	seen := d.wait(id).Text("revision")
	testkit.Equal(t, d.call("system/status", `{}`).Text("attention.0.revision"), seen)
	d.call("tasks/retry", `{"taskId":%s,"ifRevision":%s}`, id, seen)
	now := d.wait(id).Text("revision") // it has failed again, which nobody has seen
	for _, method := range []string{"tasks/cancel", "tasks/retry", "tasks/recheck", "tasks/merge", "tasks/revert", "tasks/undismiss"} {
		testkit.Has(t, d.mustFail("conflict", method, `{"taskId":%s,"ifRevision":%s}`, id, seen), "has changed since you saw it")
	}
	d.call("tasks/cancel", `{"taskId":%s,"ifRevision":%s}`, id, now)
	testkit.Equal(t, d.call("system/status", `{}`).Text("attentionTotal"), "0")
	d.call("tasks/undismiss", `{"taskId":%s,"ifRevision":%s}`, id, now)
	testkit.Equal(t, d.call("system/status", `{}`).Text("attentionTotal"), "1")
}

func TestADiffIsListedAndReadByFile(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	testkit.Commit(t, d.dir, "old name", "a\nb\nc\nd\n", "was-a-file", "x\n")
	id := d.create(`"workspace":"worktree","command":%s`,
		`mv "old name" größe; echo e >> größe; printf '\0' > :bin; rm was-a-file; mkdir was-a-file; echo inner > was-a-file/f; seq 200000 > z`)
	d.wait(id)
	testkit.Equal(t, d.call("tasks/diff", `{"taskId":%s,"limit":3}`, id).At("files").String(), `[{"path":":bin","status":"A","added":0,"removed":0,"binary":true},`+
		`{"path":"größe","oldPath":"old name","status":"R","added":1,"removed":0},{"path":"was-a-file","status":"D","added":0,"removed":1}]`)
	file := func(path string) value { return d.call("tasks/diff", `{"taskId":%s,"path":%s}`, id, path) }
	testkit.Has(t, file("größe").Text("patch"), "rename from old name", "\n d\n+e")
	testkit.Lacks(t, file("was-a-file").Text("patch"), "inner")
	long := file("z")
	testkit.Equal(t, long.Text("files.0.added")+" "+long.Text("truncated"), "200000 true")
	d.mustFail("not_found", "tasks/diff", `{"taskId":%s,"path":"../elsewhere"}`, id)
}
