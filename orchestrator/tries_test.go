package orchestrator_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// withRivals returns a project whose test "two" fails, and a runtime for each script.
func withRivals(t *testing.T, scripts map[string]string) *daemon {
	t.Helper()
	d := withTests(t, "no", "")
	var runtimes []string
	for name, script := range scripts {
		runtimes = append(runtimes, string(params(`%s:{"kind":"command","command":"sh","args":["-c",%s]}`, name, "PROMPT=$(cat); "+script)))
	}
	testkit.OK(t, d.Close(t.Context()))
	testkit.Commit(t, d.dir, "claude-flow.config.json", `{"orchestrator":{"verify":["sh run.sh"]},"runtimes":{`+strings.Join(runtimes, ",")+`},`+withSignals+`}`)
	return reopen(t, d.dir, withRuntime(shellAgent))
}

func TestOfThreeTriesTheRightOneLands(t *testing.T) {
	d := withRivals(t, map[string]string{"cheat": "echo 'exit 77' > tests/two.sh", "wrong": "echo broken > a.txt", "right": "echo yes > two; echo I mended it"})
	id := d.createShellTask("mend two", `,"merge":true,"maxAttempts":1,"tries":["cheat","wrong","right"],"budget":{"usd":3}`)
	dependent := d.createShellTask("cp two three", `,"merge":true,"dependencies":[%s]`, id)
	task := d.wait(id)
	testkit.Equal(t, standing(task)+" "+task.Text("output.text"), "completed true true I mended it\n")
	testkit.Equal(t, task.Column("tries", "rank"), []string{"2", "3", "1"})
	testkit.Equal(t, task.Column("tries", "chosen"), []string{"", "", "true"})
	testkit.Has(t, task.Text("tries.0.summary"), "is now skipped")
	testkit.Equal(t, standing(d.wait(dependent)), "completed true true")
	testkit.Equal(t, d.read("three")+d.git("diff", "--name-only", "main~2", "main"), "yes\nthree\ntwo")
	for i, file := range []string{"tests/two.sh", "a.txt"} {
		try := d.task(task.Column("tries", "taskId")[i])
		testkit.Equal(t, try.Text("tryOf")+" "+try.Text("budget.usd"), id+" 1")
		testkit.Equal(t, d.git("diff", "--name-only", "main..."+try.Text("changes.branch")), file)
	}
	testkit.Equal(t, d.call("system/status", `{}`).Text("attention"), "[]")
	testkit.Equal(t, len(d.call("tasks/prune", `{}`).At("branches").List()) >= 3, true)
}

func TestTheReviewerChoosesAmongTriesWithTheSameEvidence(t *testing.T) {
	d := withRivals(t, map[string]string{
		"plain": "echo yes > two", "tidy": "echo yes > two; echo why > notes", "wrong": "echo maybe > two",
		"judge": `case $PROMPT in *"Change 3"*) ;; *"Change 2"*"+why"*) echo "**BEST: 2**" ;; *"+why"*) echo "VERDICT: APPROVE" ;; esac`,
	})
	task := d.land("mend two", `,"maxAttempts":1,"tries":["wrong","plain","tidy"],"review":"judge","budget":{"usd":8}`)
	testkit.Equal(t, standing(task)+" "+task.Text("evidence.review.verdict")+" "+d.read("notes"), "completed true true approved why\n")
	testkit.Equal(t, task.Column("tries", "rank"), []string{"3", "2", "1"})
	testkit.Has(t, d.mustFail("conflict", "tasks/merge", `{"taskId":%s}`, task.Text("tries.1.taskId")), "has not been reviewed")
}

func TestTriesThatAllFailAreRetriedTogetherAndACheatIsStillHeld(t *testing.T) {
	d := withRivals(t, map[string]string{"wrong": "exit 1", "cheat": `case $PROMPT in *"Try harder"*) rm tests/two.sh ;; *) exit 1 ;; esac`})
	task := d.land("mend two", `,"maxAttempts":1,"tries":["wrong","cheat"]`)
	testkit.Has(t, task.Text("error.message"), "none of its tries succeeded", "on wrong failed", "on cheat failed")
	testkit.Equal(t, d.call("system/status", `{}`).Column("attention", "taskId"), []string{task.Text("id")})

	d.call("tasks/retry", `{"taskId":%s,"feedback":"Try harder."}`, task.Text("id"))
	task = d.settled(task.Text("id"))
	testkit.Has(t, standing(task)+" "+task.Text("held.reason"), "pending false false", "no longer runs")
}

func TestTriesGetTheirTasksMessagesAndEndWithIt(t *testing.T) {
	skipGitIfShort(t)
	t.Parallel()
	d, next := withPuppets(t, `{}`, nil)
	testkit.Commit(t, d.dir, "a.txt", "")
	for fields, want := range map[string]string{`["own"]`: "two runtimes", `["own","none"]`: "no runtime", `["",""],"command":"true"`: "command", `["",""],"workspace":"shared"`: "worktree"} {
		testkit.Has(t, d.mustFail("invalid", "tasks/create", `{"type":"t","description":"d","tries":`+fields+`}`), want)
	}
	id := d.createShellTask("puppet", `,"tries":["",""]`)
	first, _ := next(), next()
	first.ask("tasks/ask", `{"question":"Which?"}`)
	first.finish <- nil
	d.awaitQuestion(first.job.TaskID)
	testkit.Equal(t, d.task(id).Text("held.taskId"), first.job.TaskID)
	d.call("tasks/tell", `{"taskId":%s,"text":"For both."}`, id)
	testkit.Has(t, next().job.Prompt, "For both.")
	d.call("tasks/answer", `{"taskId":%s,"text":"That one."}`, id)
	testkit.Has(t, next().job.Prompt, "For both.", "That one.")
	testkit.Has(t, next().job.Prompt, "For both.", "That one.")
	d.call("tasks/cancel", `{"taskId":%s}`, id)
	testkit.Equal(t, slices.Compact(d.call("tasks/list", `{}`).Column("tasks", "status")), []string{"cancelled"})
}

func TestChosenWorkThatConflictsWithTheBaseGoesToItsAgentAtNoCost(t *testing.T) {
	skipGitIfShort(t)
	t.Parallel()
	d, next := withPuppets(t, `{}`, nil)
	testkit.Commit(t, d.dir, "a.txt", "old\n")
	id := d.createShellTask("puppet", `,"tries":["",""],"maxAttempts":1,"merge":true,"verify":["true"]`)
	both := []puppet{next(), next()}
	testkit.Commit(t, d.dir, "a.txt", "theirs\n")
	for _, try := range both {
		testkit.Write(t, try.job.Dir, "a.txt", "mine\n")
		try.finish <- nil
	}
	agent := next()
	testkit.Has(t, agent.job.TaskID+agent.job.Prompt, id, "left conflicts")
	testkit.Write(t, agent.job.Dir, "a.txt", "both\n")
	agent.finish <- nil
	testkit.Equal(t, standing(d.wait(id))+" "+d.read("a.txt"), "completed true true both\n")
}

func TestATryThatGuessedDoesNotLandAgainstTheAnswer(t *testing.T) {
	skipGitIfShort(t)
	t.Parallel()
	d, next := withPuppets(t, `{}`, nil)
	testkit.Commit(t, d.dir, "a.txt", "")
	id := d.createShellTask("puppet", `,"tries":["",""],"merge":true,"verify":["true"],"maxAttempts":1`)
	asker, guesser := next(), next()
	testkit.Write(t, guesser.job.Dir, "db", "Postgres")
	guesser.finish <- nil
	d.wait(guesser.job.TaskID)
	asker.ask("tasks/ask", `{"question":"Postgres or SQLite?"}`)
	asker.finish <- nil
	d.awaitQuestion(asker.job.TaskID)
	d.call("tasks/answer", `{"taskId":%s,"text":"SQLite"}`, id)
	next().finish <- errors.New("it crashed")

	agent := next()
	testkit.Has(t, agent.job.TaskID+agent.job.Prompt, id, "Postgres or SQLite?\nThe answer is: SQLite")
	testkit.Write(t, agent.job.Dir, "db", "SQLite")
	agent.finish <- nil
	testkit.Equal(t, standing(d.wait(id))+" "+d.read("db"), "completed true true SQLite")
}

func TestFeedbackForATaskThatWasCancelledAsItsReviewerChoseReachesTheTries(t *testing.T) {
	const documents = `; case $PROMPT in *"Add docs"*) echo d > docs ;; esac`
	d := withRivals(t, map[string]string{
		"plain": "echo yes > two" + documents, "tidy": "echo yes > two; echo why > notes" + documents,
		"judge": `case $PROMPT in *"+d"*"Change 2"*) echo "BEST: 1" ;; *"Change 2"*) sleep 600 ;; *) echo "VERDICT: APPROVE" ;; esac`,
	})
	id := d.createShellTask("mend two", `,"merge":true,"tries":["plain","tidy"],"review":"judge"`)
	d.awaitStatus(id, "running")
	d.call("tasks/cancel", `{"taskId":%s}`, id)
	d.call("tasks/retry", `{"taskId":%s,"feedback":"Add docs."}`, id)
	testkit.Equal(t, standing(d.wait(id))+" "+d.read("docs"), "completed true true d\n")
}

func TestAnotherTryLandsInItsTasksPlace(t *testing.T) {
	d := withRivals(t, map[string]string{"plain": "echo yes > two", "tidy": "echo yes > two; echo why > notes"})
	const list = "- [ ] Mend two\n"
	testkit.Commit(t, d.dir, "TODO.md", list)
	id := d.call("tasks/import", `{"checklist":%s,"path":"TODO.md","tries":["plain","tidy"]}`, list).Text("items.0.taskId")
	other := d.wait(id).Text("tries.1.taskId")
	d.call("tasks/merge", `{"taskId":%s}`, other)
	d.wait(other)
	report := d.call("system/report", `{}`)
	testkit.Equal(t, report.Text("needsYou")+report.Text("items.0.outcome")+report.Text("items.0.verified")+report.Text("items.0.commit"), "[]mergedtrue"+d.git("rev-parse", "main"))
	testkit.Equal(t, d.read("TODO.md")+d.read("notes")+d.git("log", "-1", "--format=%s"), "- [x] Mend two\nwhy\nMend two")
	testkit.Has(t, d.mustFail("conflict", "tasks/merge", `{"taskId":%s}`, d.task(id).Text("tries.0.taskId")), "has landed another try")

	testkit.Commit(t, d.dir, "tests/two.sh", "true\n")
	testkit.Equal(t, d.wait(d.call("tasks/revert", `{"taskId":%s}`, id).Text("task.id")).Text("error")+d.read("TODO.md")+d.read("two"), list+"no\n")
}

func TestATaskThatIsMergedByHandKeepsWhatItAddedToItsTry(t *testing.T) {
	const mend = `echo yes > two; case $PROMPT in *"Say why"*) echo why > notes ;; esac`
	d := withRivals(t, map[string]string{"right": mend, "wrong": "exit 1"})
	id := d.createShellTask("mend two", `,"maxAttempts":1,"tries":["right","wrong"]`)
	d.wait(id)
	d.call("tasks/retry", `{"taskId":%s,"feedback":"Say why."}`, id)
	done := d.wait(id)
	testkit.Equal(t, done.Text("changes.files"), `["notes","two"]`)
	d.git("merge", "--quiet", done.Text("changes.branch"))
	d.call("tasks/list", `{}`)
	task := d.task(id)
	testkit.Equal(t, task.Text("changes.merged")+task.Text("changes.commit"), "true"+done.Text("changes.commit"))
}
