package orchestrator_test

import (
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func withAskRule(t *testing.T, settings string) *daemon {
	t.Helper()
	d := withServers(t, settings, upstream("bank", ""))
	d.writeAndReload("permissions.yaml", `permissions: [{pattern: pay, level: ask}]`)
	return d
}

func TestAnApprovalCoversOneCallWithThoseArguments(t *testing.T) {
	t.Parallel()
	d := withAskRule(t, `{}`)
	s := dial(t, d.URL(), "types=approval:*").initialize()
	small := d.callToolAsync("pay", `{"amount":1}`)
	first := d.awaitApproval()
	testkit.Equal(t, first.Text("kind")+first.Text("subject")+first.Text("arguments"), `toolpay{"amount":1}`)
	testkit.Has(t, s.await("notifications/event").String(), "approval:requested")
	testkit.Equal(t, d.call("system/status", `{}`).Text("approvals"), "1")

	large := d.callToolAsync("bank:pay", `{"amount":1000}`)
	testkit.Eventually(t, "both wait", func() bool { return d.awaitApproval().Text("id") != first.Text("id") })
	d.call("approvals/decide", `{"approvalId":%s,"allow":true}`, first.Text("id"))
	testkit.Equal(t, (<-small).Text("content.0.text"), "bank pay")
	d.decide(false)
	testkit.Has(t, (<-large).Text("content.0.text"), "has not run", "as I see it")
	d.mustFail("conflict", "approvals/decide", `{"approvalId":%s,"allow":false}`, first.Text("id"))

	again := d.callToolAsync("pay", `{"amount":1}`)
	d.decide(false)
	testkit.Has(t, (<-again).Text("content.0.text"), "has not run")
	testkit.Equal(t, d.read("paid"), "{\"amount\":1}\n")
}

func TestAnUnansweredCallDoesNotRun(t *testing.T) {
	t.Parallel()
	d := withAskRule(t, `{"orchestrator":{"approvalTimeout":"50ms"}}`)
	testkit.Has(t, d.toolText("pay"), "has not run", "expired")
	expired := d.call("approvals/list", `{"status":"expired"}`).Text("approvals.0.id")
	testkit.Has(t, d.mustFail("conflict", "approvals/decide", `{"approvalId":%s,"allow":true}`, expired), "expired")
	testkit.Equal(t, d.call("system/status", `{}`).Text("servers.0.calls"), "0")
}

func TestAGatedTaskWaitsForAPerson(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	id := d.create(`"command":"echo shipped","verify":["echo checked"],"approval":true`)
	testkit.Has(t, d.awaitApproval().Text("arguments"), "echo shipped", "echo checked")
	testkit.Equal(t, d.task(id).Text("status"), "pending")
	d.decide(true)
	testkit.Equal(t, d.wait(id).Text("status"), "completed")

	id = d.create(`"command":"true","approval":true`)
	d.decide(false)
	testkit.Equal(t, d.wait(id).Text("error.kind")+d.task(id).Text("attempts")+d.task(id).Text("message"), "denied[]")

	d.call("tasks/cancel", `{"taskId":%s}`, d.create(`"command":"true","approval":true`))
	testkit.Equal(t, d.call("approvals/list", `{}`).Column("approvals", "status"), []string{"expired", "denied", "allowed"})
}

// awaitPendingFor waits until an approval has been pending for longer than a time-out.
func (d *daemon) awaitPendingFor(timeout time.Duration) {
	asked := d.awaitApproval().Time(d.t, "createdAt")
	testkit.Eventually(d.t, "the time-out would have passed", func() bool { return time.Since(asked) > timeout+timeout/4 })
}

func TestWaitingForAPersonDoesNotCountTowardARunsTimeout(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for a real timeout to pass")
	}
	t.Parallel()
	d := open(t, `{}`)
	run := d.call("workflow/execute", `{"workflow":{"name":"w","settings":{"timeout":"6s"},"tasks":[{"id":"a","command":"true","approval":true}]}}`)
	d.awaitPendingFor(6 * time.Second)
	d.decide(true)
	testkit.Equal(t, d.awaitRun(run).Text("status"), "completed")
}

func TestWaitingForAPersonDoesNotCountTowardAnAttemptsTimeouts(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for a real timeout to pass")
	}
	t.Parallel()
	d, next := withPuppets(t, `{"orchestrator":{"stallTimeout":"6s"}}`, shellAgent)
	d.writeAndReload("permissions.yaml", `permissions: [{pattern: memoryStore, level: ask}]`)
	id := d.createShellTask("puppet", `,"timeout":"6s"`)
	p := next()
	s := dial(t, p.job.URL, "types=none", bearer(p.job.Token)...).initialize()
	s.send(request(9, "memory/store", params(`{"content":"c"}`)))
	d.awaitPendingFor(6 * time.Second)
	testkit.Equal(t, d.task(id).Text("status")+d.task(id).Text("attempts.0.error"), "running")
	d.decide(true)
	answer := s.next()
	for answer.Text("id") == "" { // the saved policy has changed the list of tools
		answer = s.next()
	}
	testkit.Has(t, answer.String(), `"content":"c"`)
	testkit.Eventually(t, "its clock runs again", func() bool { return d.task(id).Text("attempts.0.error") != "" })
}

func TestAnApprovalIsNeitherUsedTwiceNorWasted(t *testing.T) {
	t.Parallel()
	d := withServers(t, `{}`, upstream("a", ""), upstream("b", ", auto_reconnect: false"))
	d.writeAndReload("permissions.yaml", `permissions: [{pattern: peek, level: ask}]`)
	result := d.callToolAsync("a:peek", `{}`)
	d.decide(true)
	testkit.Has(t, (<-result).Text("content.0.text"), "may or may not have run")
	testkit.Equal(t, d.read("peek"), "ran\n")

	d.toolText("b:crash")
	testkit.Has(t, d.toolText("b:peek"), "is not connected")
	testkit.Equal(t, d.call("approvals/list", `{}`).Text("total"), "1")
}

func TestAnAgentCannotDelegateItsWayPastARule(t *testing.T) {
	t.Parallel()
	d, next := withPuppets(t, `{}`, shellAgent)
	d.call("agents/spawn", `{"type":"t","name":"intern"}`)
	d.call("agents/spawn", `{"type":"t","name":"senior"}`)
	d.writeAndReload("permissions.yaml", `permissions: [{pattern: "memory/store", level: deny, agent_id: intern}]`)
	d.createShellTask("puppet", `,"assignToAgent":"intern"`)
	parent := next()
	testkit.Has(t, parent.ask("approvals/decide", `{"approvalId":"AAAAAA","allow":true}`).Text("error.message"), "approvals.decide")
	parent.delegate("puppet", `,"assignToAgent":"senior"`)
	testkit.Has(t, next().ask("memory/store", `{"content":"c"}`).Text("error.message"), "is denied by the rule")
	d.createShellTask("puppet", `,"assignToAgentType":"other"`)
	d.call("agents/spawn", `{"type":"other","name":"other"}`)
	testkit.Equal(t, next().ask("memory/store", `{"content":"c"}`).Text("result.entry.content"), "c")
}
