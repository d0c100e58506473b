package e2e_test

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// checkView checks that a view fits a wide screen and a narrow one. With $FLOW_TEST_SCREENSHOTS set to a folder, it saves screenshots there.
func (b *browser) checkView(name, path string, texts ...string) {
	b.t.Helper()
	b.visit(path, texts...)
	for _, screen := range []struct {
		name, theme   string
		width, height int64
	}{{"narrow", "dark", 390, 800}, {"wide", "light", 1280, 760}} {
		b.do(chromedp.EmulateViewport(screen.width, screen.height))
		b.eval("document.documentElement.dataset.theme = %s", screen.theme)
		if b.eval("document.documentElement.scrollWidth > innerWidth") != "false" {
			b.t.Errorf("%s scrolls sideways on a %s screen", name, screen.name)
		}
		if folder := os.Getenv("FLOW_TEST_SCREENSHOTS"); folder != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			testkit.OK(b.t, errors.Join(err, os.WriteFile(filepath.Join(folder, name+"-"+screen.name+".png"), picture, 0o644)))
		}
	}
}

func TestEveryViewWhenEmpty(t *testing.T) {
	t.Parallel()
	b := newProject(t).openDashboard()
	for path, advice := range map[string]string{
		"": "Nothing has run yet", "tasks": "There is no task yet", "runs": "No workflow has run yet", "approvals": "Nothing waits for you",
		"agents": "There is no agent yet", "memory": "Nothing is remembered yet", "tools": "init --gateway", "tasks/NOSUCH": "there is no task",
	} {
		b.checkView("empty-"+cmp.Or(strings.ReplaceAll(path, "/", "-"), "report"), path, advice)
	}
	testkit.Equal(t, b.console(), "") // before signing out, since Chromium logs the refusal of a call that is then under way
	b.click("Sign out")
	b.checkView("signed-out", "", "not signed in")
}

const release = `name: release
tasks:
  - {id: packages, command: "echo '{\"all\":[\"api\",\"cart\",\"billing\"]}'"}
  - {id: lint, command: "true"}
  - {id: test, depends: [packages], forEach: "${packages.data.all}", command: 'test "$item" != ""'}
  - {id: build, depends: [lint, test], command: "true", verify: ["true"]}
  - {id: publish, depends: [build, lint], approval: true, command: ./publish.sh}
`

func TestEveryViewInTheMorning(t *testing.T) {
	t.Parallel()
	model := testkit.NewModel(t)
	p := projectWithAgents(t, `{}`, model.ClaudeWithKey())
	testkit.Commit(t, p.dir, "cart.sh", "total() {\n  echo $(($1 * $2))\n}\n", "test.sh", ". ./cart.sh\ntest $(total 100 2 10) = 180 && echo 'ok  discount'\n", "release.yaml", release)
	testkit.Write(t, p.dir, ".claude-flow/mcp-servers.json", string(testkit.JSON(`{"mcpServers":{"files":{"command":%s,"args":[%s,"."]}}}`,
		testkit.Tool(t, "bin/node"), testkit.Tool(t, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"))))
	testkit.Write(t, p.dir, ".claude-flow/permissions.yaml", `permissions: [{pattern: "files:write_*", level: ask}]`)
	p.must(binary, "agents", "spawn", "builder", "--type", "implementer", "--max-concurrent-tasks", "5")
	p.must(binary, "memory", "store", "Prices are whole cents. Never use floating point for money.", "--type", "decision", "--tags", "billing")
	give := func(name, marker, fields string, replies ...reply) string {
		replies[0].InputTokens, replies[0].OutputTokens = 90_000, 6000
		model.On(marker, testkit.InOrder(replies...))
		return p.create(name+". "+marker, `,"name":%s`+fields, name)
	}
	fixed := give("Apply discounts to the cart total", "The third argument is a percentage.", `,"verify":["sh test.sh"]`,
		reply{Shell: `sed -i 's|$2))|$2 * (100 - $3) / 100))|' cart.sh && sh test.sh`}, reply{Text: "The total now takes the discount off, in whole cents."})
	p.wait(fixed)
	p.wait(give("Upgrade the payment client", "Go to version 5.", `,"maxAttempts":1,"verify":["ls cart.sh"]`, reply{Shell: "rm cart.sh"}, reply{Text: "All done."}))
	running := give("Add CSV export to the orders page", "Quote each field.", "", reply{Shell: "ls"}, reply{Hold: make(chan struct{})})
	p.create("Document the export", `,"dependencies":[%s]`, running)
	run := strings.TrimSpace(p.must(binary, "run", "release.yaml", "--detach"))
	p.awaitApproval()
	model.Await("Quote each field.", 2)

	b := p.openDashboard()
	b.checkView("report", "", "unmerged", "failed", "approval", "Add CSV export", "In all: $")
	b.checkView("board", "tasks", "Document the export", "Upgrade the payment client")
	b.checkView("task", "tasks/"+fixed, "passed", "+  echo $(($1 * $2 * (100 - $3) / 100))", "whole cents")
	b.checkView("runs", "runs", "release")
	b.checkView("run", "runs/"+run, "7 of 8 steps")
	testkit.Equal(t, b.eval(`document.querySelectorAll(".node").length + " " + document.querySelectorAll(".edge").length`), "8 10")
	b.checkView("approvals", "approvals", "./publish.sh")
	b.checkView("agents", "agents", "builder", "active")
	b.checkView("memory", "memory", "floating point", "Upgrade the payment client")
	b.fill("input", "money")
	b.awaitTrue(`!document.body.innerText.includes("Upgrade the payment client") && document.body.innerText.includes("floating point")`)
	b.checkView("tools", "tools", "connected", "asks first")
	checkSpendingStaysTrue(p, b)
	b.visit("tools")
	b.click("New task")
	b.checkView("new-task", "tools", "What should be done?")
	testkit.Equal(t, b.console(), "")
}

// checkSpendingStaysTrue needs an agent named builder that has spent something today.
func checkSpendingStaysTrue(p *project, b *browser) {
	p.t.Helper()
	b.changeResults("agents/list", `for (const agent of result.agents) if (agent.status !== "terminated") agent.pausedUntil = new Date(Date.now() + 119 * 60_000)`)
	b.visit("agents", "paused, resumes in 1h 59m")

	p.call("agents/terminate", `{"agentId":"builder"}`)
	p.call("tasks/cancel", `{"taskId":%s}`, p.call("tasks/list", `{"status":"running"}`).Text("tasks.0.id"))
	b.awaitIn("section.panel", "Ended", "builder", "$")
	b.click("builder")
	b.awaitIn("#found", "Apply discounts", "Upgrade the payment client")
	testkit.Lacks(p.t, b.eval("found.innerText"), "publish")

	b.visit("", "Spent today")
	testkit.Lacks(p.t, b.eval(`document.querySelector(".tile:last-child").innerText`), "$0.00")
	b.changeResults("system/status", "if (new Date().getDate() !== "+b.eval("new Date().getDate()")+") result.today = {}")
	b.advanceDate(24 * time.Hour) // and no event comes
	b.awaitIn(".tile:last-child", "$0.00")
}
