package e2e_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// TestThePageInUse has one daemon and one browser for all its cases, since each costs seconds to start. Any case can run alone.
func TestThePageInUse(t *testing.T) {
	t.Parallel()
	p := projectWithScriptRuntime(t)
	testkit.Write(t, p.dir, ".claude-flow/permissions.yaml", "permissions: [{pattern: memory/delete, level: ask}]")
	testkit.Write(t, p.dir, ".claude-flow/workflows/greet.yaml", greeting)
	b := p.openDashboard()
	for _, c := range []struct {
		name string
		run  func(*testing.T, *project, *browser)
	}{
		{"a diff has every file", diffHasEveryFile},
		{"a second click hits nothing", secondClickHitsNothing},
		{"a stale page changes nothing", stalePageChangesNothing},
		{"work is merged and reverted", workIsMergedAndReverted},
		{"findings are judged beside their lines", findingsAreJudgedBesideTheirLines},
		{"a late yes says that nothing ran", lateYesSaysThatNothingRan},
		{"a long note opens whole", longNoteOpensWhole},
		{"holds are explained", holdsAreExplained},
		{"a workflow is started and drawn", workflowIsStartedAndDrawn},
		{"a failed check opens at the failure", failedCheckOpensAtTheFailure},
		{"a search is kept in the address", searchIsKeptInTheAddress},
		{"the report has each outcome", reportHasEachOutcome},
		{"a question is answered where it appears", questionIsAnsweredWhereItAppears},
		{"a given-up task is retried with feedback", givenUpTaskIsRetriedWithFeedback},
		{"an agent is told something", agentIsToldSomething},
		{"tries are compared", triesAreCompared},
		{"a checklist is pasted", checklistIsPasted},
		{"errors and waits are shown", errorsAndWaitsAreShown},
		{"a failed sign-out says so", failedSignOutSaysSo},
	} {
		t.Run(c.name, func(sub *testing.T) {
			p.t, b.t = sub, sub
			defer func() { p.t, b.t = t, t }()
			b.eval(`document.querySelector("#notices").replaceChildren()`)
			c.run(sub, p, b)
		})
	}
}

// runOnBranch runs a command on a branch of its own, and returns the id of its task.
func (p *project) runOnBranch(name, command string) string {
	p.t.Helper()
	return p.wait(p.create(name, `,"command":%s,"workspace":"worktree"`, command)).Text("id")
}

func diffHasEveryFile(t *testing.T, p *project, b *browser) {
	testkit.Commit(t, p.dir, "old name.txt", "a\nb\nc\n")
	b.visit("tasks/"+p.runOnBranch("Update the packages", `seq 9000 | sed 's/$/ sha512-0123456789abcdef0123456789abcdef/' > a.lock; echo 'one line' > main.go; mv "old name.txt" größe.txt`),
		"+one line", "old name.txt → größe.txt", "+9,000")
	testkit.Lacks(t, b.text(), "Only the beginning", "+1 sha512", `\303`)
	b.checkView("diff", b.eval("location.hash.slice(2)"))
	b.click("a.lock")
	b.awaitIn(".file .patch", "+9000 sha512")
	testkit.Lacks(t, b.text(), "Only the beginning")

	// Of two loads that overlap, the later must keep the patch that was asked for in between.
	testkit.Equal(t, b.eval(`(async () => {
		const { Diff } = await import(new URL("diff.js", document.querySelector("script[type=module]").src));
		const diff = new Diff(location.hash.split("/")[2]), changes = {from: "a", commit: "b"};
		const loads = [diff.load(changes), diff.load(changes)];
		await Promise.race(loads);
		await Promise.all([diff.open("main.go", changes), ...loads]);
		return diff.patches.has("main.go");
	})()`), "true")
}

func secondClickHitsNothing(t *testing.T, p *project, b *browser) {
	// clickTwice clicks again once the next button is under the pointer, 600 ms later by the page's clock.
	clickTwice := func(words, gone string) {
		b.awaitText(gone)
		x, y := b.locate(words)
		b.eval(`(window.clock = performance.now() + 1000, performance.now = () => clock)`)
		b.do(chromedp.MouseClickXY(x, y))
		b.awaitTrue(`!document.querySelector(".question, .row").innerText.includes(%s)`, gone)
		testkit.Equal(t, b.eval("document.elementFromPoint(%s, %s).innerText", x, y), words)
		b.eval("(clock += 600, window.calls = 0, window.realFetch = fetch, window.fetch = (path, request) => (calls += /decide|cancel/.test(request.body), realFetch(path, request)))")
		b.do(chromedp.MouseClickXY(x, y))
		testkit.Equal(t, b.eval("(window.fetch = realFetch, calls)"), "0")
	}
	p.create("start one", `,"command":"true","approval":true`)
	unread := p.create("start two", `,"command":"true","approval":true`)
	b.visit("approvals", "start two")
	clickTwice("Allow", "start one")
	testkit.Equal(t, p.task(unread).Text("status"), "pending")
	p.call("tasks/cancel", `{"taskId":%s}`, unread)

	p.wait(p.create("failure one", `,"command":"false"`))
	p.wait(p.create("failure two", `,"command":"false"`))
	b.visit("", "failure one")
	clickTwice("Dismiss", "failure two")
	b.click("Undo")
	b.awaitIn(".panel", "failure one", "failure two")
}

func stalePageChangesNothing(t *testing.T, p *project, b *browser) {
	id := p.wait(p.create("retried elsewhere", `,"command":"test -e again && sleep 600"`)).Text("id")
	b.visit("")
	b.awaitIn(".row", "retried elsewhere", "Dismiss")
	b.eval(`(window.realFetch = fetch, window.late = [], window.fetch = (path, request) => /cancel/.test(request.body) ? realFetch(path, request) : new Promise((go) => late.push(go)).then(() => realFetch(path, request)))`)
	b.eval(`dispatchEvent(new Event("refresh"))`)
	b.awaitTrue("late.length > 0") // loads run one at a time, so none is under way now
	testkit.Write(t, p.dir, "again", "")
	p.call("tasks/retry", `{"taskId":%s}`, id)
	b.click("Dismiss")
	b.awaitIn("#notices", "has changed since you saw it")
	b.eval("(window.fetch = realFetch, late.forEach((go) => go()))")
	testkit.Equal(t, p.call("tasks/cancel", `{"taskId":%s,"reason":"it still ran"}`, id).Text("reason"), "it still ran")
}

func workIsMergedAndReverted(t *testing.T, p *project, b *browser) {
	id := p.runOnBranch("Add a second note", "echo second >> notes.txt")
	b.visit("tasks")
	b.visit("tasks/"+id, "+second")
	b.click("Merge")
	b.awaitIn("dialog", "Add a second note", "claude-flow/"+id, "lands on main")
	b.checkView("merge", "tasks/"+id)
	b.eval("history.back()")
	b.awaitTrue(`location.hash === "#/tasks" && !document.querySelector("dialog").open`)

	testkit.Write(t, p.dir, "notes.txt", "the user's own change\n") // which blocks the merge
	b.visit("tasks/"+id, "+second")
	b.click("Merge")
	b.click("Merge")
	b.awaitText("the daemon keeps trying")
	b.click("Cancel")
	b.click("Cancel task")
	b.awaitIn("#standing", "unmerged")
	b.visit("")
	b.awaitTrue(`[...document.querySelectorAll(".row")].some((row) => /unmerged\s+Add a second note[^]*Review/.test(row.innerText))`)

	testkit.Write(t, p.dir, "notes.txt", "first\n")
	b.visit("tasks/"+id, "+second")
	b.click("Merge")
	b.click("Merge")
	b.awaitText("Merged into main")
	b.click("Revert")
	b.awaitIn("dialog", "Add a second note", "on main")
	b.click("Revert")
	b.awaitText("Reverts", "-second", "Merged into main")
	testkit.Equal(t, p.read("notes.txt"), "first\n")
}

func findingsAreJudgedBesideTheirLines(t *testing.T, p *project, b *browser) {
	testkit.Commit(t, p.dir, "prüfung.sh", "test -e total\n")
	id := p.wait(p.create("Mend the total", `,"workspace":"worktree","verify":["sh prüfung.sh"],"command":%s`,
		"echo 'exit 0' > prüfung.sh; mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml")).Text("id")
	b.checkView("findings", "tasks/"+id, "Accept all")
	testkit.Has(t, b.eval(`[...document.querySelectorAll(".item")].find((item) => item.innerText.includes("-test -e total")).innerText`), "prüfung.sh\n", "Accept this change", "Reject this change")
	testkit.Lacks(t, b.text(), `\303`)
	b.click("Reject this change")
	testkit.Has(t, b.eval(`document.querySelector("[name=feedback]").value`), "This change is not accepted")
	b.click("Retry")
	b.awaitText("Attempt 2")
	b.awaitTrue(`document.querySelector("#standing").innerText.includes("needs you")`) // it has done the same again

	b.click("Accept this change")
	b.awaitText("It counts once you accept the rest")
	testkit.Equal(t, p.task(id).Text("status"), "pending")
	b.click("Accept this change")
	b.awaitIn("#standing", "completed", "findings accepted")
}

func lateYesSaysThatNothingRan(t *testing.T, p *project, b *browser) {
	entry := p.call("memory/store", `{"content":"to be deleted"}`).Text("entryId")
	caller := p.command(plainBinary, "memory", "delete", entry)
	testkit.OK(t, caller.Start())
	b.visit("approvals", entry)
	testkit.OK(t, caller.Process.Kill())
	_ = caller.Wait() // it was killed
	later := p.create("asked later, answered earlier", `,"command":"true","approval":true`)
	p.call("tasks/cancel", `{"taskId":%s}`, later)
	b.awaitIn(".answer", "asked later")

	b.click("Allow")
	b.awaitIn(".answer", "allowed, not run", "Nothing has run", entry)
	b.checkView("answers", "approvals")
	p.must(plainBinary, "memory", "delete", entry)
	b.awaitTrue(`document.querySelector(".answer .badge").innerText === "allowed"`)
}

func longNoteOpensWhole(_ *testing.T, p *project, b *browser) {
	filler := strings.Repeat("Some words of no weight. ", 60)
	p.call("memory/store", `{"namespace":"billing","key":"rounding","content":"An early draft"}`)
	p.call("memory/store", `{"namespace":"billing","key":"rounding","context":{"ticket":4711},"content":%s}`, "It begins. "+filler+"Refunds are truncated. "+filler+"It ends.")
	b.visit("memory", "Open the note")
	b.fill("input", "refund")
	b.awaitIn(".row mark", "Refunds")
	b.checkView("memory-hit", "memory?search=refund", "in billing")
	b.click("Open the note")
	b.awaitText("It begins.", "It ends.", "billing", "4711", "Version 2")
	b.checkView("note", b.eval("location.hash.slice(2)"))
	b.click("Show version 1")
	b.awaitText("An early draft")
	b.eval("history.back()")
	b.awaitTrue(`document.querySelector("input")?.value === "refund"`)
}

func holdsAreExplained(t *testing.T, p *project, b *browser) {
	p.call("agents/spawn", `{"type":"t","name":"thrifty","budget":{"usd":1}}`)
	// Its runtime reports no cost, so a task is charged all of its budget.
	p.wait(p.create("RUN touch made", `,"assignToAgent":"thrifty","budget":{"usd":1}`))
	id := p.create("RUN touch made", `,"name":"Too dear","assignToAgent":"thrifty"`)
	p.call("agents/spawn", `{"type":"t","name":"wealthy"}`)
	b.checkView("held-agent", "agents", "out of budget", "the agent thrifty has a budget of")
	b.click("Give it to another agent")
	b.awaitIn("dialog[open]", "Too dear")
	b.click("Give it")
	b.awaitTrue(`!document.querySelector("dialog").open`)
	testkit.Equal(t, p.wait(id).Text("status"), "completed")

	run := p.call("workflow/execute", `{"workflow":{"name":"costly","settings":{"budget":{"usd":1}},"tasks":[
		{"id":"spend","description":"RUN touch made","assignTo":"wealthy","budget":{"usd":1}},
		{"id":"think","depends":["spend"],"description":"RUN touch more","assignTo":"wealthy"},
		{"id":"ship","depends":["think"],"command":"true","approval":true}]}}`).Text("runId")
	b.visit("runs", "out of budget")
	b.checkView("held-run", "runs/"+run, "its run has a budget of")
	b.click("Raise the budget")
	b.awaitIn("dialog", "costly")
	b.fill("[name=usd]", "10"+kb.Enter)
	b.awaitIn(".summary", "needs your answer")
	b.click("Answer")
	b.click("Allow")
	b.visit("runs/"+run, "completed", "3 of 3 steps")
}

const greeting = `name: greet
variables: {who: world}
tasks:
  - {id: integration-tests-of-the-api-on-linux, command: 'echo "$who" > greeted'}
  - {id: integration-tests-of-the-web-on-linux, command: "false", allowFailure: true}
  - {id: report, depends: [integration-tests-of-the-api-on-linux, integration-tests-of-the-web-on-linux], command: "false"}
`

func workflowIsStartedAndDrawn(t *testing.T, p *project, b *browser) {
	b.checkView("workflows", "runs", "Saved workflows")
	b.click("Start from a file")
	b.fill("[name=file]", "missing.yaml"+kb.Enter)
	b.awaitIn("dialog", "there is no file missing.yaml")
	b.click("Back")
	b.eval(`[...document.querySelectorAll("button")].find((button) => button.innerText === "Start").click()`)
	b.awaitIn("dialog", "greet", `echo "$who"`)
	b.choose("[name=who]", "moon")
	b.checkView("start-workflow", "runs")
	b.click("Start")
	b.awaitText("3 of 3 steps", "failed, as allowed")
	testkit.Equal(t, p.read("greeted"), "moon\n")
	b.awaitTrue(`document.querySelectorAll(".node.bad").length === 1 && document.querySelectorAll(".node.allowed.quiet").length === 1`)
	testkit.Equal(t, b.eval(`[...document.querySelectorAll(".node")].map((node) => node.querySelector(".name")).filter((name) => name.getBBox().width <= name.parentNode.getAttribute("width")).map((name) => name.textContent)`),
		"integration-tests-of-the-api-on-linux,integration-tests-of-the-web-on-linux,report")
	b.checkView("long-steps", b.eval("location.hash.slice(2)"))
}

func failedCheckOpensAtTheFailure(_ *testing.T, p *project, b *browser) {
	id := p.wait(p.create("checked", `,"command":"true","verify":["seq 300; echo 'not ok 301 - the total'; seq 300; false"]`)).Text("id")
	b.visit("tasks/"+id, "not ok 301")
	b.awaitTrue(`((line, box) => line.top > box.top && line.bottom < box.bottom)(...[".check mark", ".check pre"].map((s) => document.querySelector(s).getBoundingClientRect()))`)
}

func searchIsKeptInTheAddress(t *testing.T, p *project, b *browser) {
	for name, command := range map[string]string{"Quince jam": "true", "Quince & 100% pie": "false", "Plum pie": "false"} {
		p.wait(p.create(name, `,"command":%s`, command))
	}
	awaitFound := func(names string) {
		t.Helper()
		b.awaitTrue(`document.querySelector("#found") && [...document.querySelectorAll("#found a")].map((a) => a.innerText).sort().join() === %s`, names)
	}
	b.visit("tasks", "Quince jam")
	b.fill(".search", "quince")
	awaitFound("Quince & 100% pie,Quince jam")
	b.choose("[name=outcome]", "failed")
	b.choose("[name=from]", time.Now().AddDate(0, 0, -1).Format(time.DateOnly))
	awaitFound("Quince & 100% pie")
	b.checkView("search", b.eval("location.hash.slice(2)"))

	b.click("Quince & 100% pie")
	b.awaitText("Attempts")
	b.eval("history.back()")
	awaitFound("Quince & 100% pie")
	testkit.Equal(t, b.eval(`[".search", "[name=outcome]"].map((s) => document.querySelector(s).value)`), "quince,failed")
	b.choose("[name=from]", time.Now().AddDate(0, 0, 1).Format(time.DateOnly))
	b.awaitText("No task fits")
	b.click("Show all tasks")
	b.awaitText("Plum pie")
}

func errorsAndWaitsAreShown(t *testing.T, p *project, b *browser) {
	testkit.Write(t, p.dir, ".claude-flow/mcp-servers.yaml", "servers: {files: {comand: x}}")
	p.run(p.command(plainBinary, "config", "reload"))
	b.checkView("broken-servers", "tools", "mcp-servers.yaml", "comand")
	testkit.Lacks(t, b.text(), "init --gateway")

	testkit.Write(t, p.dir, ".claude-flow/mcp-servers.yaml", "servers: {sluggish: {command: sleep, args: ['600']}}")
	testkit.Eventually(t, "the server is starting", func() bool { return p.call("system/status", `{}`).Text("servers.0.state") == "connecting" })
	b.visit("agents", "Agents")
	b.visit("tools", "Loading the tools of sluggish", "connecting")
	b.visit("runs", "Saved workflows") // which does not wait for that search
	testkit.OK(t, os.Remove(filepath.Join(p.dir, ".claude-flow/mcp-servers.yaml")))

	pid, err := strconv.Atoi(p.daemonFile().Text("pid"))
	testkit.OK(t, err)
	testkit.OK(t, syscall.Kill(pid, syscall.SIGSTOP))
	defer func() { testkit.OK(t, syscall.Kill(pid, syscall.SIGCONT)) }()
	b.visit("memory", "Loading…")
	b.advanceDate(5 * time.Second)
	b.awaitText("The daemon is not answering")
	testkit.OK(t, syscall.Kill(pid, syscall.SIGCONT))
	b.awaitTrue(`document.querySelector(".search") && !document.querySelector(".offline")`)
}

func failedSignOutSaysSo(t *testing.T, p *project, b *browser) {
	token := b.eval(`localStorage.getItem("claude-flow token")`)
	p.must(plainBinary, "stop", "--now")
	b.click("Sign out")
	b.awaitText("Sign-out failed", "still signed in")
	p.must(plainBinary, "start", "--detach")
	b.awaitTrue(`!document.querySelector(".offline")`)
	b.click("Sign out")
	b.awaitText("not signed in")
	testkit.Has(t, p.run(p.command(plainBinary, "--url", p.daemonFile().Text("url"), "--token", token, "tasks", "list")).stderr, "has lapsed")
}
