package cli

import (
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestArgumentsAndFlagsBecomeParams(t *testing.T) {
	file := testkit.Write(t, t.TempDir(), "note.txt", "saved")
	for _, c := range []struct{ line, method, params string }{
		{"agents spawn rev", "agents/spawn", `"name":"rev" "type":"custom"`},
		{"agents info rev", "agents/info", `"agentId":"rev"`},
		{"agents terminate rev --graceful=false", "agents/terminate", `"agentId":"rev" "graceful":false`},
		{"approvals list", "approvals/list", `"status":"pending"`},
		{"approvals deny A --reason no", "approvals/decide", `"approvalId":"A" "allow":false "reason":"no"`},
		{"approvals decide A --allow", "approvals/decide", `"approvalId":"A" "allow":true`},
		{"config get", "config/get", `{}`},
		{"config get mcp", "config/get", `"section":"mcp"`},
		{"config set mcp.auth.limit 4", "config/update", `"section":"mcp.auth" "config":{"limit":4}`},
		{"config set logging.level warn", "config/update", `"config":{"level":"warn"}`},
		{"memory store @" + file, "memory/store", `"content":"saved"`},
		{"memory update E new", "memory/update", `"entryId":"E" "content":"new"`},
		{"memory delete E", "memory/delete", `"entryId":"E"`},
		{"tasks create --command make", "tasks/create", `"description":"make" "command":"make"`},
		{"tasks show T", "tasks/status", `"taskId":"T"`},
		{"tasks retry T --budget 2", "tasks/retry", `"taskId":"T" "budget":{"usd":2}`},
		{"tasks cancel T", "tasks/cancel", `"taskId":"T"`},
		{"tasks assign T rev", "tasks/assign", `"taskId":"T" "agentId":"rev"`},
		{"tasks claim rev", "tasks/claim", `"agentId":"rev"`},
		{"tasks progress T --progress 0.5", "tasks/progress", `"taskId":"T" "progress":0.5`},
		{"tasks complete T --lease-token k", "tasks/complete", `"taskId":"T" "leaseToken":"k"`},
		{"run release --param v=1=2 --detach", "workflow/execute", `"name":"release" "parameters":{"v":"1=2"}`},
	} {
		t.Run(c.line, func(t *testing.T) {
			d := newFakeDaemon(t, nil)
			d.run(strings.Fields(c.line)...)
			testkit.Has(t, d.received(c.method), strings.Fields(c.params)...)
		})
	}
}

func TestResultsGoToStdoutAndWarningsToStderr(t *testing.T) {
	d := newFakeDaemon(t, map[string]string{"tasks/create": `{"task":{"id":"` + taskID + `","title":"do it"},"warnings":["no agent"]}`})
	testkit.Equal(t, d.run("tasks", "create", "do it"), result{0, taskID + "\n", "warning: no agent\nTo follow \"do it\": claude-flow tasks logs -f 7QK2MD\n"})

	r := d.run("tasks", "create", "do it", "--json")
	testkit.Equal(t, testkit.Parse(r.stdout).Text("id"), taskID)
	testkit.Equal(t, r.stderr, "warning: no agent\n")
}

func TestSettingsAreListedByTheirFullKeys(t *testing.T) {
	d := newFakeDaemon(t, map[string]string{"config/get": `{"config":{"port":3000,"host":"localhost","auth":{"enabled":false}}}`})
	testkit.Equal(t, d.run("config", "get", "mcp").stdout, joinLines("mcp.auth.enabled\tfalse", "mcp.host\tlocalhost", "mcp.port\t3000"))
}
