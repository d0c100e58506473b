package e2e_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// These are cases of TestThePageInUse.

const markup = `<img src=x onerror="window.ran=1">`

// createScripted creates a task whose agent runs a script. That is not in its description, which memory would put into later prompts.
func (p *project) createScripted(name, script, fields string) string {
	p.t.Helper()
	return p.create(`RUN eval "$SCRIPT"; SCRIPT=`, `,"name":%s,"env":{"SCRIPT":%s}`+fields, name, script)
}

// onlyOnce is a script that runs a command of claude-flow in a task's first attempt, and nothing in the next.
func onlyOnce(command string) string {
	return fmt.Sprintf("test -e once || { touch once; %s %s; }", binary, command)
}

// awaitLoad waits until the page has loaded and drawn its view again.
func (b *browser) awaitLoad() {
	b.t.Helper()
	b.eval(`new Promise((done) => {
		const real = fetch;
		let loads = 0;
		window.fetch = (path, request) => {
			if (request.body?.includes("system/status")) ++loads < 2 ? dispatchEvent(new Event("refresh")) : (window.fetch = real, done());
			return real(path, request);
		};
		dispatchEvent(new Event("refresh"));
	})`)
}

func reportHasEachOutcome(t *testing.T, p *project, b *browser) {
	id := p.create("Greet the user", `,"command":"echo hello > greeting","merge":true,"verify":["grep hello greeting"]`)
	commit := p.wait(id).Text("changes.landed.commit")
	b.changeResults("system/report", `window.reports = (window.reports ?? 0) + 1;
		for (const item of result.items) if (item.title === "Greet the user") Object.assign(item, {
			source: {issue: 7, url: "https://forge.example/issues/7"}, pullRequest: {number: 8, url: "javascript:void 0"}, usage: {usd: 1.5}, warnings: ["its commit is unsigned"]})`)
	b.visit("tasks")
	b.visit("")
	b.awaitIn(".outcome:last-child", "Greet the user", "merged", "verified", commit[:10]+" on main", "issue #7", "pull request #8", "$1.50", "its commit is unsigned")
	testkit.Equal(t, b.eval(`[...document.querySelectorAll(".outcome:last-child .meta a")].map((a) => a.href)`), "https://forge.example/issues/7")
	b.awaitIn(".totals", "verified", "merged", "of work")
	testkit.Equal(t, b.eval(`import("/ui/needs.js").then(({ drawNeeds }) => drawNeeds([], 0, [{}, { warnings: ["unsigned"] }]).children.join(""))`), "No task waits for you, but see 1 warning below.")

	// While the page's clock stands still, no number of loads asks for another report.
	b.eval(`(window.realNow = Date.now, window.stoppedAt = Date.now() - 60_000, Date.now = () => stoppedAt)`)
	b.awaitLoad()
	before := b.eval("reports")
	b.awaitLoad()
	testkit.Equal(t, b.eval("(Date.now = realNow, reports)"), before)

	b.choose("[name=period]", "custom")
	b.awaitTrue(`document.querySelector("[name=since]")?.value.includes("T")`)
	tomorrow := time.Now().AddDate(0, 0, 2).Format(time.DateOnly)
	b.choose("[name=since]", tomorrow+"T08:00")
	b.awaitIn("#outcomes", "No task since")
	b.checkView("report-since", b.eval("location.hash.slice(2)"))
	b.visit("tasks")
	b.eval("history.back()")
	b.awaitTrue(`document.querySelector("[name=since]")?.value === %s`, tomorrow+"T08:00")
	b.choose("[name=period]", "7d")
	b.awaitIn("#outcomes", "Greet the user")
	testkit.Equal(t, b.eval("location.hash"), "#/?since=7d")
	b.visit("?since=soon", "“soon” is not a time", "Greet the user")
}

func questionIsAnsweredWhereItAppears(t *testing.T, p *project, b *browser) {
	ask := func(name string) string {
		return p.wait(p.createScripted(name, onlyOnce("tasks ask 'Which store? "+markup+"' Postgres SQLite"), "")).Text("id")
	}
	awaitAnswer := func(id, want string) {
		t.Helper()
		b.awaitTrue(`!document.querySelector(".asked")`)
		testkit.Equal(t, p.wait(id).Text("messages.1.text"), want)
	}
	id := ask("Pick a store")
	b.checkView("question", "", "Which store? "+markup)
	b.fill(".asked textarea", "Neither,")
	b.awaitLoad()
	testkit.Equal(t, b.eval("document.activeElement.value"), "Neither,")
	b.do(chromedp.Reload())
	b.awaitTrue(`document.querySelector(".asked textarea")?.value === "Neither,"`)
	b.visit("approvals", "Question from Pick a store")
	testkit.Equal(t, b.eval(`[...document.querySelectorAll(".question button")].map((button) => button.innerText)`), "Postgres,SQLite,Answer")
	b.fill(".asked textarea", " use files")
	b.click("Answer")
	awaitAnswer(id, "Neither, use files")
	b.awaitIn(".answer", "Pick a store", "answered")

	id = ask("Pick another")
	dependent := p.create("Use the store", `,"command":"true","dependencies":[%s]`, id)
	b.visit("tasks/"+id, "Its agent asks")
	testkit.Lacks(t, b.text(), "Accept", "yes or no", "judge")
	b.checkView("question-ahead", "tasks/"+dependent, "It waits for your answer to Pick another")
	b.awaitIn(".facts", "Pick another") // a dependency has its title
	b.visit("", "Which store?")
	b.changeResults("system/status", `if (window.stale) for (const need of result.attention) need.revision = "stale"`)
	b.eval("window.stale = true")
	b.awaitLoad()
	b.click("Postgres")
	b.awaitIn("#notices", "has changed since you saw it")
	b.eval("window.stale = false")
	b.visit("tasks/"+dependent, "Which store?")
	b.click("SQLite")
	awaitAnswer(id, "SQLite")
}

func givenUpTaskIsRetriedWithFeedback(t *testing.T, p *project, b *browser) {
	id := p.wait(p.createScripted("Accept cheques", onlyOnce("tasks give-up 'the bank takes no cheques'"), "")).Text("id")
	b.visit("")
	b.awaitIn("#needs", "gave up", "the bank takes no cheques")
	b.click("Retry with feedback")
	b.awaitIn("dialog", "Accept cheques", "the bank takes no cheques")
	b.fill("[name=feedback]", "take cards instead")
	b.click("Retry")
	b.visit("tasks/"+id, "Attempt 2", "take cards instead")
	testkit.Equal(t, p.wait(id).Text("status"), "completed")
}

func agentIsToldSomething(t *testing.T, p *project, b *browser) {
	id := p.createScripted("Tidy the flags", "sleep 600", "")
	b.visit("")
	b.awaitIn("#in-progress", "Tidy the flags", "running")
	b.click("Tell")
	b.awaitIn("dialog", "Tidy the flags")
	b.fill("dialog textarea", "keep the old flag")
	b.click("Send")
	b.awaitIn("#notices", "Told the agent")

	b.visit("tasks/"+id, "Message from dashboard")
	b.fill(".reply textarea", markup)
	b.click("Send")
	b.awaitTrue(`[...document.querySelectorAll(".messages .prose")].map((p) => p.innerText).join() === %s && document.querySelector(".reply textarea").value === ""`, "keep the old flag,"+markup)
	b.checkView("messages", "tasks/"+id)

	b.fill(".reply textarea", "too late")
	p.call("tasks/cancel", `{"taskId":%s}`, id)
	b.awaitIn("#standing", "cancelled")
	b.click("Send")
	b.awaitIn("#notices", "can be told nothing now")
	testkit.Equal(t, b.eval(`document.querySelector(".reply textarea").value`), "too late")
}

func triesAreCompared(t *testing.T, p *project, b *browser) {
	task := p.wait(p.createScripted("Try it twice", "echo by $CLAUDE_FLOW_TASK_ID > tried", `,"tries":["script","script"]`))
	tries := task.Column("tries", "taskId")
	b.checkView("tries", "tasks/"+task.Text("id"), "+by "+tries[0], "+by "+tries[1], "rank 2")
	b.awaitIn(".try", "chosen", "rank 1", "cost unknown", task.Text("tries.0.summary"))
	const sideBySide = `new Set([...document.querySelectorAll(".try")].map((e) => e.offsetTop)).size === 1`
	b.do(chromedp.EmulateViewport(390, 800))
	testkit.Equal(t, b.eval(sideBySide), "false")
	b.do(chromedp.EmulateViewport(1280, 760))
	testkit.Equal(t, b.eval(sideBySide), "true")

	b.click("Try 2 on script")
	b.awaitIn(".facts", "Try of", "Try it twice")
	b.awaitIn(".row .meta", "Attempt 1", "on script")
	testkit.Equal(t, b.eval("location.hash"), "#/tasks/"+tries[1])
}

func checklistIsPasted(t *testing.T, p *project, b *browser) {
	const checklist = "- [x] Plan\n- [ ] Bake\n  RUN touch cake\n- [ ] Ice it\n  RUN touch icing\n  after: Ba"
	typed := func() string { return b.eval(`document.querySelector("[name=checklist]").value`) }
	b.visit("")
	b.click("Paste a checklist")
	b.fill("[name=checklist]", checklist+"x")
	b.choose("[name=landing]", "merge")
	b.choose("[name=runtime]", "script")
	b.fill("[name=usd]", "50")
	b.fill("[name=verify]", "true")
	b.click("Show the plan")
	b.awaitIn("dialog .notice", "Bax")
	testkit.Equal(t, typed(), checklist+"x")
	b.checkView("checklist", "")

	b.fill("[name=checklist]", "\b")
	b.click("Show the plan")
	b.awaitIn("dialog", "Create 2 tasks?", "after Bake", "is merged", "on script", "$50.00", "1 ticked item")
	testkit.Equal(t, p.call("tasks/list", `{"search":"icing"}`).Text("total"), "0")
	b.checkView("checklist-plan", "")
	b.click("Back")
	testkit.Equal(t, typed(), checklist)
	b.click("Show the plan")
	b.click("Import")
	b.awaitIn(".outcome:last-child", "Ice it", "merged")
	testkit.Has(t, testkit.Git(t, p.dir, "ls-files"), "cake", "icing")
}
