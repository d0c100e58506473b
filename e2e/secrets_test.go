package e2e_test

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestASecretOfOneWorkersReachesNeitherTheDaemonNorTheRemote(t *testing.T) {
	t.Parallel()
	const password = "only-on-the-worker"
	f := newFleet(t, newBareRepo(t, "README", "a project\n"), "")
	f.startWorker(1, "DATABASE_URL=postgres://app:"+password+"@db/app")
	const note = `curl -s "$CLAUDE_FLOW_URL/rpc" -H "Authorization: Bearer $CLAUDE_FLOW_TOKEN" -H "Content-Type: application/json" ` +
		`-d '{"jsonrpc":"2.0","id":1,"method":"memory/store","params":{"content":"'$DATABASE_URL'"}}'`
	task := f.wait(f.create("d", `,"merge":true,"command":%s`, "echo $DATABASE_URL | tee conf; "+note))
	id := task.Text("id")
	testkit.Has(t, task.Text("error.message"), "a secret in conf:1", "claude-flow tasks allow "+id)
	for _, shown := range []string{
		task.String(), f.must(binary, "tasks", "logs", id), f.call("memory/query", `{}`).String(),
		testkit.Git(t, f.origin, "cat-file", "--batch", "--batch-all-objects"),
	} {
		testkit.Has(t, shown, "app:***@db")
		testkit.Lacks(t, shown, password)
	}

	f.must(binary, "tasks", "allow", id)
	testkit.Equal(t, f.wait(id).Text("changes.merged"), "true")
	testkit.Has(t, testkit.Git(t, f.origin, "show", "main:conf"), password)
}
