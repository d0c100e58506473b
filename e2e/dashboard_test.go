package e2e_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp"
)

// projectWithScriptRuntime returns a repository whose default runtime runs each task's description as a shell script.
func projectWithScriptRuntime(t testing.TB) *project {
	t.Helper()
	p := newProject(t, "CLAUDE_FLOW_COORDINATION_MAX_RETRIES=0")
	testkit.Write(t, p.dir, "claude-flow.config.json",
		`{"runtimes":{"script":{"kind":"command","command":"sh","args":["-c","sed -n 's/^.*RUN //p' | sh"]}},"orchestrator":{"defaultRuntime":"script"}}`)
	testkit.Commit(t, p.dir, "notes.txt", "first\n")
	return p
}

func TestATaskFromThePageIsWatchedRetriedAndMerged(t *testing.T) {
	t.Parallel()
	p := projectWithScriptRuntime(t)
	b := p.openDashboard()
	b.eval("window.neverReloaded = true")
	b.awaitText("Nothing has run yet")

	b.click("Give an agent a task")
	b.fill("[name=description]", "RUN echo thinking; until [ -e "+p.dir+"/gate ]; do sleep 0.1; done; echo second >> notes.txt; echo written")
	b.fill("[name=verify]", "! grep -q second notes.txt || test -e "+p.dir+"/fixed") // it passes on the base
	b.fill("[name=name]", "Add a note"+kb.Enter)
	b.awaitTrue(`document.querySelector(".log")?.innerText.includes("thinking")`)
	testkit.Equal(t, b.eval(`document.querySelector("#standing").innerText`), "running")

	testkit.Write(t, p.dir, "gate", "")
	b.awaitText("failed", "+second")
	testkit.Write(t, p.dir, "fixed", "")
	b.click("Retry")
	b.click("Retry")
	b.awaitText("completed", "verified", "passed", "Attempt 2")

	b.click("Report")
	b.awaitText("unmerged", "its checks passed; it changed notes.txt")
	b.click("Review")
	b.click("Merge")
	b.click("Merge")
	b.awaitTrue(`document.querySelector("#standing").innerText.includes("merged")`)
	testkit.Equal(t, p.read("notes.txt"), "first\nsecond\nsecond\n")

	id := p.create("RUN sleep 600", `,"name":"Endless"`)
	b.click("Tasks")
	b.click("Endless")
	b.click("Cancel")
	b.click("Cancel task")
	b.awaitText("cancelled by dashboard")
	testkit.Equal(t, p.task(id).Text("status"), "cancelled")
	testkit.Equal(t, b.eval("window.neverReloaded")+b.console(), "true")
}

func TestACallIsApprovedByKeyboardAndThePageOutlivesARestart(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	testkit.Write(t, p.dir, ".claude-flow/permissions.yaml", "permissions: [{pattern: memory/store, level: ask}]")
	b := p.openDashboard()
	b.eval("window.neverReloaded = true")
	calls := make(chan result)
	store := func(content string) {
		go func() {
			calls <- p.run(p.command(binary, "memory", "store", content, "--context", `{"n":12345678901234567891}`))
		}()
		b.awaitText(content, "12345678901234567891")
	}

	b.visit("approvals", "Nothing waits for you")
	store("the first note")
	b.do(chromedp.KeyEvent(kb.Tab + kb.Tab + kb.Tab)) // from the heading, past the arguments and Deny
	testkit.Equal(t, b.eval("document.activeElement.innerText"), "Allow")
	b.do(chromedp.KeyEvent(kb.Enter))
	testkit.Equal(t, (<-calls).status, 0)
	store("the second note")
	b.click("Deny")
	b.fill("[name=reason]", "not that"+kb.Enter)
	testkit.Has(t, (<-calls).stderr, "not that")

	b.visit("tasks", "There is no task yet")
	for _, end := range []func(){func() { p.must(binary, "stop") }, p.crash} {
		end()
		b.awaitText("The daemon is not answering")
		id := strings.TrimSpace(p.must(binary, "tasks", "create", "--command", "true"))
		b.awaitText(id[len(id)-6:])
		id = strings.TrimSpace(p.must(binary, "tasks", "create", "--command", "false")) // which only an event can tell it of
		b.awaitText(id[len(id)-6:])
		testkit.Lacks(t, b.text(), "not answering")
	}
	testkit.Equal(t, b.eval("window.neverReloaded"), "true")
}

func TestWhatOthersWroteStaysText(t *testing.T) {
	t.Parallel()
	p := projectWithScriptRuntime(t)
	p.call("agents/spawn", `{"type":%[1]s,"name":%[1]s}`, markup)
	p.call("memory/store", `{"content":%[1]s,"tags":[%[1]s]}`, markup)
	id := p.create("RUN echo '"+markup+"' | tee '"+markup+"'", `,"name":%s,"verify":[%s]`, markup, "echo '"+markup+"'")
	p.wait(id)
	p.create("held", `,"name":%s,"approval":true`, markup)
	run := p.call("workflow/execute", `{"workflow":{"name":%s,"tasks":[{"id":"a","command":"true"}]}}`, markup).Text("runId")

	b := p.openDashboard()
	for _, path := range []string{"", "tasks", "tasks/" + id, "runs", "runs/" + run, "agents", "memory", "approvals"} {
		b.visit(path, "<img src=x onerror=")
		testkit.Equal(t, path+b.eval(`document.querySelectorAll("main img").length + " " + window.ran`), path+"0 undefined")
	}
	b.visit("memory?search=onerr", "<img src=x onerror=") // an unfinished word finds the note, and is marked in it
	b.awaitIn("mark", "onerror")
	testkit.Equal(t, b.console(), "")

	// The browser itself refuses markup, inline scripts and other hosts.
	testkit.Has(t, b.eval(`(async () => { document.body.innerHTML = %s })().catch(String)`, markup), "TrustedHTML")
	testkit.Equal(t, b.eval(`new Promise((done) => { addEventListener("securitypolicyviolation", (e) => e.effectiveDirective === "connect-src" && done("refused")); fetch(location.origin.replace("127.0.0.1", "localhost")).catch(() => {}) })`), "refused")
}

func TestThePageShowsNothingWithoutALink(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	public := p.startWithPublicPort() // where anyone on this machine may call
	p.wait(p.create("d", `,"command":"true","name":"a private matter"`))
	link := strings.TrimSpace(p.must(binary, "ui"))
	b := newBrowser(t)
	for _, address := range []string{public + "/#/tasks", p.daemonFile().Text("url") + "/#/tasks"} {
		b.do(chromedp.Navigate(address))
		b.awaitText("not signed in", "claude-flow ui")
		testkit.Lacks(t, b.text(), "a private matter")
	}

	b.do(chromedp.Navigate(link))
	b.awaitText("a private matter")
	testkit.Equal(t, b.eval(`location.hash + document.cookie`), "#/")
	token := b.eval(`localStorage.getItem("claude-flow token")`)
	call := func(args ...string) result {
		return p.run(p.command(binary, append([]string{"--url", public, "--token", token}, args...)...))
	}
	testkit.Equal(t, call("tasks", "list").status, 0)
	testkit.Has(t, call("mcp-call", "terminal/execute", `{"command":"true"}`).stderr, "may not use the terminal")
	testkit.Has(t, call("config", "get").stderr, "admin.config")
	testkit.Has(t, call("ui").stderr, "admin.system")

	client, err := mcp.NewClient(public, token)
	testkit.OK(t, err)
	events, err := client.Subscribe(t.Context(), "task:*")
	testkit.OK(t, err)
	defer events.Close()
	b.click("Sign out")
	b.awaitText("not signed in")
	_, err = events.Next()
	testkit.Fails(t, err, "credential was removed")
	testkit.Has(t, call("tasks", "list").stderr, "has lapsed")
	b.do(chromedp.Navigate(link))
	b.awaitText("this link has been used")
	testkit.Lacks(t, b.text(), "a private matter")
}
