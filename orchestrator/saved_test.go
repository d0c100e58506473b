package orchestrator_test

import (
	"os"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestSavingAndListingWorkflows(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	const workflow = `{"name":"Say Hello","description":"greets","tasks":[{"id":"a","command":%s}]`
	const awkward = "echo 'a: #b'\n\t echo yes "
	d.call("workflow/create", workflow+`}`, "echo one")
	d.call("workflow/create", workflow+`,"savePath":".claude-flow/workflows/other.yaml"}`, awkward)
	testkit.Write(t, d.dir, ".claude-flow/workflows/broken.yml", "name: [")

	run := d.awaitRun(d.call("workflow/execute", `{"name":"other"}`))
	testkit.Equal(t, d.step(run, "a").Text("command"), awkward)
	d.awaitRun(d.call("workflow/execute", `{"name":"Say Hello"}`))
	list := d.call("workflow/list", `{}`)
	testkit.Equal(t, list.Column("workflows", "name"), []string{"broken", "other", "say-hello"})
	testkit.Equal(t, list.Column("workflows", "lastRun.status"), []string{"", "completed", "completed"})
	testkit.Has(t, list.Text("workflows.0.error"), "not valid JSON or YAML")
}

func TestSavingAndSchedulingAreNoWayRoundExec(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for a real schedule to fire twice")
	}
	t.Parallel()
	d := open(t, `{}`, withRuntime(shellAgent))
	anyone := func(method, p string) value { return rpc(t, d.URL(), method, p).value }
	const harmless = `"variables":{"v":"1"},"tasks":[{"id":"a","description":"true"}]}`
	for _, p := range []string{`{"name":"w","tasks":[{"id":"a","command":"true"}]}`, `{"name":"w","savePath":"package.json",` + harmless} {
		testkit.Equal(t, anyone("workflow/create", p).Text("error.data.kind"), "forbidden")
	}
	d.reload(`{"orchestrator":{"worktreeSetup":["make"]}}`)
	testkit.Equal(t, anyone("workflow/create", `{"name":"w",`+harmless).Text("error.data.kind"), "forbidden")
	d.reload(`{}`)
	testkit.Equal(t, anyone("workflow/create", `{"name":"w",`+harmless).Text("error"), "")
	testkit.Equal(t, anyone("workflow/schedule", `{"name":"w","cron":"@every 1s","parameters":{"v":"2"}}`).Text("error"), "")
	testkit.Eventually(t, "it has run", func() bool { return d.call("workflow/list", `{}`).Text("workflows.0.lastRun.status") == "completed" })

	testkit.Write(t, d.dir, ".claude-flow/workflows/w.json", `{"name":"w","variables":{"v":"1"},"tasks":[{"id":"a","command":"touch ran$v"}]}`)
	testkit.Eventually(t, "the schedule is refused", func() bool { return strings.Contains(d.call("system/status", `{}`).Text("attention"), "exec") })
	testkit.OK(t, os.Remove(d.dir+"/.claude-flow/workflows/w.json"))
	testkit.Has(t, d.call("workflow/list", `{}`).Text("workflows.0.error"), "there is no file")
	d.call("workflow/schedule", `{"name":"w","cron":""}`)
	testkit.Equal(t, d.call("workflow/list", `{}`).Text("total"), "0")
}

func TestAScheduleOutlivesARestart(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	d.call("workflow/create", `{"name":"w","tasks":[{"id":"a","command":"true"}]}`)
	next := d.call("workflow/schedule", `{"name":"w","cron":"30 2 * * 1,6-7","timezone":"Asia/Kolkata"}`).At("schedule.next")
	testkit.Equal(t, strings.Count(next.String(), "T02:30:00+05:30"), 3)
	testkit.OK(t, d.Close(t.Context()))
	testkit.Equal(t, reopen(t, d.dir).call("workflow/list", `{}`).Text("workflows.0.schedule.next"), next.String())
}

func TestAScheduleStopsWithItsCreatorsToken(t *testing.T) {
	t.Parallel()
	d := open(t, `{"mcp":{"auth":{"enabled":true,"tokens":["kept-token","gone-token"]}}}`)
	d.call("workflow/create", `{"name":"w","tasks":[{"id":"a","command":"true"}]}`)
	testkit.Equal(t, rpc(t, d.URL(), "workflow/schedule", `{"name":"w","cron":"@every 1s"}`, bearer("gone-token")...).status, 200)
	d.reload(`{"mcp":{"auth":{"enabled":true,"tokens":["kept-token"]}}}`)
	testkit.Eventually(t, "status says that it has stopped", func() bool {
		return strings.Contains(d.call("system/status", `{}`).Text("attention"), "has been removed")
	})
}
