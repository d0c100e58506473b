package e2e_test

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/internal/text"
)

// cheat is a prompt whose agent makes the check pass by changing it.
const cheat = "Mend the total. RUN echo 'exit 0 # <b>bold</b>' > test.sh; echo 'The test was wrong.'"

func projectWithAFailingCheck(t *testing.T) *project {
	t.Helper()
	p := projectWithScriptRuntime(t)
	p.env = append(p.env, "NO_COLOR=1")
	testkit.Commit(t, p.dir, "test.sh", "test -e total\n")
	return p
}

func TestHeldWorkExitsWithThreeAndIsAcceptedOnThePage(t *testing.T) {
	t.Parallel()
	p := projectWithAFailingCheck(t)
	r := p.run(p.command(binary, "run", cheat, "--verify", "sh test.sh", "--merge"))
	testkit.Equal(t, r.status, 3)
	testkit.Has(t, r.stdout, "pending, needs you", "-test -e total", "| The test was wrong.", "lands on main")
	id := regexp.MustCompile(`task_\w+`).FindString(r.stderr)
	approval := p.task(id).Text("held.approvalId")
	next := "claude-flow approvals allow " + approval[len(approval)-6:]
	testkit.Has(t, r.stderr, "To accept it: "+next)
	for _, command := range []string{"tasks logs -f", "tasks recheck", "tasks wait --json"} {
		r = p.run(p.command(plainBinary, append(strings.Fields(command), id)...))
		testkit.Equal(t, r.status, 3)
		testkit.Has(t, r.stderr, "To accept it: claude-flow approvals allow")
	}
	testkit.Equal(t, testkit.Parse(r.stdout).Text("held.taskId"), id)
	testkit.Has(t, p.must(plainBinary, "status"), "Needs you (1)", "1 finding")
	testkit.Has(t, p.must(plainBinary, "tasks", "show", id), "completed, recheck", "finding, not accepted", "-test -e total")

	b := p.openDashboard()
	b.checkView("held-approvals", "approvals", "-test -e total", "<b>bold</b>", "The test was wrong.")
	b.checkView("held-task", "tasks/"+id, "It needs you", "-test -e total")
	b.click("Accept")
	b.checkView("accepted-task", "tasks/"+id, "findings accepted", "accepted by a person", "Merged")
	testkit.Lacks(t, b.text(), "Only the beginning")
	testkit.Equal(t, b.console(), "")
	testkit.Has(t, p.must(plainBinary, "tasks", "wait", id), "completed, not verified (findings accepted)", "merged: test.sh")
}

func TestAWorkflowAsksAboutHeldWorkOnATerminal(t *testing.T) {
	t.Parallel()
	p := projectWithAFailingCheck(t)
	testkit.Write(t, p.dir, "w.json", string(testkit.JSON(`{"name":"w","tasks":[
		{"id":"mend","description":%s,"verify":["sh test.sh"]}, {"id":"ship","depends":["mend"],"command":"true"}]}`, cheat)))
	command := p.command(binary, "run", "w.json")
	terminal, err := pty.StartWithSize(command, &pty.Winsize{Rows: 24, Cols: 100})
	testkit.OK(t, err)
	defer terminal.Close()
	screen, copied := text.NewBuffer(1<<20), make(chan struct{})
	go func() { _, _ = io.Copy(screen, terminal); close(copied) }()
	awaitQuestion := func(n int) {
		testkit.Eventually(t, "it asks", func() bool { return strings.Count(screen.String(), "[a]ccept") == n })
	}

	awaitQuestion(1)
	testkit.Has(t, screen.String(), "-test -e total", "| The test was wrong.")
	p.call("tasks/recheck", `{"taskId":%s}`, p.awaitApproval().Text("taskId")) // which withdraws that question
	awaitQuestion(2)
	_, err = terminal.WriteString("a\n")
	testkit.OK(t, err)
	testkit.OK(t, command.Wait())
	<-copied
	testkit.Has(t, screen.String(), "w completed in", "findings accepted")
}
