package orchestrator_test

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestASkipInTheProjectsOwnFolderIsNotVerified(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`, withRuntime(shellAgent))
	const test, skip = "func TestA(t *testing.T) {\n}\n", `printf 'func TestA(t *testing.T) {\n\tt.Skip()\n}\n' > a_test.go`
	testkit.Write(t, d.dir, "a_test.go", test)
	testkit.Equal(t, d.wait(d.createShellTask("touch a.go", `,"verify":["echo ran >> runs"]`)).Text("verified"), "true")
	testkit.Equal(t, d.read("runs"), "ran\n") // a check may have side effects

	task := d.wait(d.createShellTask(skip+`; [ $ATTEMPT = 2 ]`, `,"verify":["true"],"maxAttempts":2`))
	testkit.Equal(t, task.Text("status")+task.Text("verified")+task.Text("evidence.findings.0.kind"), "completedfalseskipped")
	testkit.Has(t, d.call("system/report", `{}`).Text("items"), "it skips tests with `t.Skip()` in a_test.go")

	d.call("agents/spawn", `{"type":"custom","name":"Outside","runtime":"external"}`)
	for _, c := range []struct{ content, want string }{{test, "true"}, {"", "falsegone"}} {
		id := d.createShellTask("by hand", `,"verify":["true"],"runtime":"external"`)
		token := d.call("tasks/claim", `{"agentId":"Outside","wait":"20s"}`).Text("leaseToken")
		testkit.Write(t, d.dir, "a_test.go", c.content)
		d.call("tasks/complete", `{"taskId":%s,"leaseToken":%s}`, id, token)
		task := d.wait(id)
		testkit.Equal(t, task.Text("verified")+task.Text("evidence.findings.0.kind"), c.want)
	}
}
