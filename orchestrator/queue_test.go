package orchestrator_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// holdQueue occupies the merge queue until release is called, so that the work which finishes meanwhile is merged as one batch.
func (d *daemon) holdQueue() (release func(ready ...string)) {
	d.t.Helper()
	testkit.Commit(d.t, d.dir, ".gitattributes", "first merge=slow\n", "first", "")
	d.git("config", "merge.slow.driver", fmt.Sprintf("touch %s/holding; %s; true", d.signals(), d.waitForFile(".claude-flow/signals/go")))
	id := d.wait(d.createShellTask("echo theirs > first; touch moved", `,"verify":[]`)).Text("id")
	testkit.Commit(d.t, d.dir, "first", "ours")
	d.call("tasks/merge", `{"taskId":%s}`, id)
	testkit.Eventually(d.t, "the queue is busy", func() bool { _, err := os.Stat(d.signals() + "/holding"); return err == nil })
	return func(ready ...string) {
		d.t.Helper()
		for _, id := range ready {
			d.awaitWaiting(id, "in its turn")
		}
		testkit.Write(d.t, d.signals(), "go", "")
		testkit.Equal(d.t, d.wait(id).Text("changes.merged"), "true")
	}
}

// createInOrder creates tasks that are to merge, each once the one before waits in the queue.
func (d *daemon) createInOrder(fields string, lines ...string) (ids []string) {
	d.t.Helper()
	for _, line := range lines {
		ids = append(ids, d.createShellTask(line, `,"merge":true`+fields))
		d.awaitWaiting(ids[len(ids)-1], "in its turn")
	}
	return ids
}

func (d *daemon) subjects() []string {
	return strings.Split(d.git("log", "--format=%s", "main"), "\n")
}

func TestWhatWaitsIsCheckedTogetherWithEachTasksOwnChecks(t *testing.T) {
	d := withTests(t, "yes", "")
	release := d.holdQueue()
	var ids []string
	for _, name := range []string{"b", "c", "d"} {
		ids = append(ids, d.createShellTask(fmt.Sprintf("touch %s; echo feat: add %[1]s > $CLAUDE_FLOW_COMMIT_MESSAGE # closes #4", name), `,"merge":true,"model":"m1"`))
	}
	own := fmt.Sprintf("ls >> %s/own", d.signals())
	ids = append(ids, d.createShellTask("touch e; git add e; git -c user.name=a -c user.email=a@example.com commit -qm 'feat: add e'", `,"merge":true,"verify":[%s]`, own))
	for _, id := range ids {
		d.awaitWaiting(id, "in its turn")
	}
	d.runsSince()
	release()
	for _, id := range ids {
		task := d.wait(id)
		testkit.Equal(t, task.Text("verified")+task.Text("changes.landed.branch")+task.Text("changes.branch"), "truemain")
		testkit.Equal(t, d.git("show", "--name-only", "--format=%(trailers:key=Task,valueonly)", task.Text("changes.landed.commit")), id+"\n\n\n"+task.Text("changes.files.0"))
	}
	testkit.Equal(t, d.runsSince(), 2) // on the batch, and on a base that these checks had not seen
	testkit.Has(t, d.read(".claude-flow/signals/own"), "b\nc\nd\ne\nfirst\n")
	testkit.Equal(t, slices.Sorted(slices.Values(d.subjects()[:4])), []string{"feat: add b", "feat: add c", "feat: add d", "feat: add e"})
	testkit.Equal(t, d.git("log", "--merges", "main"), "")
	testkit.Equal(t, d.git("log", "-1", "--format=%B", d.task(ids[0]).Text("changes.commit")), "feat: add b\n\nCloses #4\n\nTask: "+ids[0]+"\nRuntime: own\nModel: m1\n")
	testkit.Has(t, d.call("tasks/status", `{"taskId":%s,"diff":true}`, ids[0]).Text("diff"), "b/b")
	testkit.Has(t, d.call("tasks/logs", `{"taskId":%s}`, ids[1]).Text("text"), "checked in a batch of 4 tasks")
}

func TestABatchThatFailsIsHalvedUntilOneTaskIsLeft(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{"orchestrator":{"verify":["[ ! -e x -o ! -e y ]"]},`+withSignals+`}`)
	release := d.holdQueue()
	ids := d.createInOrder(`,"maxAttempts":1`, "touch x", "touch b", "touch y", "touch c")
	release()
	var outcomes []string
	for _, id := range ids {
		outcomes = append(outcomes, strings.Join(d.wait(id).Column("attempts", "outcome"), " "))
	}
	testkit.Equal(t, outcomes, []string{"completed", "completed", "failed failed", "completed"}) // the race cost it no attempt, and its next run did
	testkit.Has(t, d.task(ids[2]).Text("attempts.0.error.message"), "once merged with main")
	for tip := range strings.FieldsSeq(d.git("reflog", "--format=%H", "main")) {
		testkit.Lacks(t, d.git("ls-tree", "--name-only", tip), "y")
	}
}

func TestABatchDoesNotHideWhatItsTasksWouldBeHeldForAlone(t *testing.T) {
	d := withTests(t, "yes", "")
	release := d.holdQueue()
	ids := d.createInOrder(`,"maxAttempts":1`, "echo '[ ! -e quiet ] || exit 77' > tests/three.sh", "touch quiet")
	release()
	testkit.Equal(t, d.wait(ids[0]).Text("verified"), "true")
	testkit.Equal(t, d.settled(ids[1]).Text("evidence.findings.0.kind"), "skipped")
	testkit.Lacks(t, d.git("ls-tree", "--name-only", "main"), "quiet")
}

func TestCancellingOneTaskOfABatchLetsTheOthersLand(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{`+withSignals+`}`)
	release := d.holdQueue()
	check := fmt.Sprintf("[ ! -e b -o ! -e c ] || { touch %s/together; %s; }", d.signals(), d.waitForFile("never"))
	ids := d.createInOrder(string(params(`,"verify":[%s]`, check)), "touch b", "touch c")
	release()
	testkit.Eventually(t, "they are checked together", func() bool { _, err := os.Stat(d.signals() + "/together"); return err == nil })
	testkit.Equal(t, d.call("tasks/cancel", `{"taskId":%s}`, ids[1]).Text("status"), "cancelled")
	testkit.Equal(t, d.wait(ids[0]).Column("attempts", "outcome"), []string{"completed"})
	testkit.Equal(t, d.git("ls-tree", "--name-only", "main"), ".gitattributes\na.txt\nb\nfirst\nmoved")
}

func TestEightTasksThatAddToOneChangelogAllLand(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{"orchestrator":{"verify":["! grep '^[<=>]' log"]},`+withSignals+`}`)
	testkit.Commit(t, d.dir, "log", "first\n")
	const resolve = `if grep -q '^<<<' log; then grep -v '^[<=>]' log > $TMPDIR/log; cp $TMPDIR/log log; else echo line%d >> log; touch %s/%[1]d; %[3]s; fi`
	var ids, all []string
	for i := range 8 {
		all = append(all, d.waitForFile(fmt.Sprint(".claude-flow/signals/", i)))
	}
	for i := range 8 {
		ids = append(ids, d.createShellTask(fmt.Sprintf(resolve, i, d.signals(), strings.Join(all, "; ")), `,"merge":true,"maxAttempts":1,"name":"Add a line"`))
	}
	runs := 0
	for _, id := range ids {
		task := d.wait(id)
		testkit.Equal(t, task.Text("verified")+task.Text("changes.merged"), "truetrue")
		runs += len(task.Column("attempts", "outcome"))
	}
	for i := range ids {
		testkit.Equal(t, strings.Count(d.read("log"), fmt.Sprint("line", i)), 1)
	}
	testkit.Equal(t, runs, 15)
	testkit.Equal(t, len(d.subjects()), 10)
}

func TestWorkThatBuildsOnUnmergedWorkLandsBeforeOrAfterIt(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{"orchestrator":{"verify":["true"]}}`)
	first := d.createShellTask("echo two > a.txt; seq 9 > list", "")
	second := d.createShellTask("echo three > a.txt", `,"dependencies":[%s]`, first)
	sibling := d.createShellTask("sed -i.old s/9/nine/ list; rm list.old", `,"dependencies":[%s]`, first)
	d.wait(sibling)
	for _, id := range []string{second, sibling} {
		d.wait(id)
		d.call("tasks/merge", `{"taskId":%s}`, id)
		testkit.Equal(t, d.wait(id).Column("attempts", "outcome"), []string{"completed"})
	}
	testkit.Equal(t, d.task(first).Text("changes.landed.with"), second)
	testkit.Equal(t, d.read("a.txt")+d.git("grep", "-c", "nine"), "three\nlist:1")
	testkit.Equal(t, d.wait(d.createShellTask("cat a.txt", `,"dependencies":[%s]`, first)).Text("output.text"), "three\n")
}

func TestWorkThatItsDependentHasLandedDoesNotLandAgain(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{"orchestrator":{"verify":["true"]},`+withSignals+`}`)
	release := d.holdQueue()
	first := d.createShellTask("touch scaffold keep", "")
	second := d.createShellTask("mkdir -p .github/workflows; touch .github/workflows/ci.yml; rm scaffold", `,"merge":true,"maxAttempts":1,"dependencies":[%s]`, first)
	d.judge(d.settled(second), true) // so that it lands alone
	d.call("tasks/merge", `{"taskId":%s}`, first)
	release(second, first)
	testkit.Equal(t, d.wait(first).Text("changes.landed.with"), second)
	testkit.Lacks(t, d.git("ls-tree", "--name-only", "main"), "scaffold")
}

func TestATaskDoesNotWaitBehindItsOwnDependent(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{"orchestrator":{"verify":["true"]},`+withSignals+`}`)
	release := d.holdQueue()
	first := d.createShellTask("echo first > a.txt", "")
	second := d.createShellTask("echo second > a.txt", `,"merge":true,"dependencies":[%s]`, first)
	d.awaitWaiting(second, "in its turn")
	testkit.Commit(t, d.dir, "a.txt", "mine\n")
	d.call("tasks/merge", `{"taskId":%s}`, first)
	release()
	testkit.Equal(t, d.wait(second).Text("changes.merged"), "true")
}

func TestReviewedWorkThatIsRetriedDoesNotLandUnseen(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{}`)
	id := d.wait(d.createShellTask("echo $ATTEMPT > a.txt", "")).Text("id")
	testkit.Write(t, d.dir, "a.txt", "in the way")
	d.call("tasks/merge", `{"taskId":%s}`, id)
	d.awaitWaiting(id, "overwritten")
	d.call("tasks/cancel", `{"taskId":%s}`, id)
	d.git("checkout", "a.txt")
	d.call("tasks/retry", `{"taskId":%s}`, id)
	testkit.Equal(t, d.wait(id).Text("changes.merged")+d.read("a.txt"), "falseone\n")
}

func TestARefusedMessageGoesBackToTheAgent(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{"orchestrator":{"verify":["true"]}}`)
	outside := t.TempDir() + "/escaped"
	testkit.OK(t, os.Chmod(testkit.Write(t, d.dir, ".git/hooks/commit-msg", "#!/bin/sh\ntouch "+outside+"\ngrep -q ^feat: $1 || { echo begin with feat; exit 1; }"), 0o700))
	task := d.land(`touch b; case $PROMPT in *"begin with "feat*) echo 'feat: b';; *) echo wip;; esac > $CLAUDE_FLOW_COMMIT_MESSAGE`, "")
	testkit.Equal(t, task.Column("attempts", "outcome"), []string{"failed", "completed"})
	testkit.Equal(t, d.subjects()[0], "feat: b")
	d.wait(d.call("tasks/revert", `{"taskId":%s,"message":"feat: no b"}`, task.Text("id")).Text("task.id"))
	testkit.Has(t, d.mustFail("conflict", "tasks/merge", `{"taskId":%s}`, task.Text("id")), "then reverted")

	reviewed := d.wait(d.createShellTask("touch c", ""))
	testkit.Has(t, reviewed.Text("commitMessage"), "touch c\n\nTask: ")
	d.wait(d.call("tasks/merge", `{"taskId":%s,"message":"feat: c"}`, reviewed.Text("id")).Text("task.id"))
	testkit.Equal(t, d.subjects()[:2], []string{"feat: c", "feat: no b"})
	d.git("reset", "--quiet", "--hard", "HEAD~")
	testkit.Has(t, d.mustFail("conflict", "tasks/merge", `{"taskId":%s}`, reviewed.Text("id")), "git cherry-pick")
	_, err := os.Stat(outside)
	testkit.Equal(t, os.IsNotExist(err), true)
}

func TestRevertUndoesATaskThroughTheQueue(t *testing.T) {
	for _, style := range []string{"squash", "merge"} {
		t.Run(style, func(t *testing.T) {
			d := withTests(t, "yes", `,"mergeStyle":"`+style+`"`)
			original := d.land("seq 9 > list; echo 'test -e list' > tests/list.sh; echo more >> a.txt", `,"name":"Add the list"`).Text("id")
			later := d.land("echo 'test -e list' > tests/later.sh", `,"dependencies":[%s]`, original).Text("id")
			revert := func(id string) (task, builtOn value) {
				result := d.call("tasks/revert", `{"taskId":%s}`, id)
				return d.settled(result.Text("task.id")), result
			}
			refused, named := revert(original)
			testkit.Equal(t, named.Column("builtOn", "taskId"), []string{later})
			testkit.Has(t, refused.Text("error.message"), "later failed")

			revert(later)
			undone, named := revert(original)
			testkit.Equal(t, undone.Text("status")+named.Text("builtOn")+d.read("a.txt"), "completed[]one\n")
			testkit.Equal(t, d.subjects()[0], `Revert "Add the list"`)
			testkit.Equal(t, d.task(original).Text("changes.landed.revertedBy"), d.git("rev-parse", "main"))
			testkit.Has(t, d.call("memory/query", `{"search":"list"}`).String(), "was REVERTED")
			testkit.Has(t, d.mustFail("conflict", "tasks/revert", `{"taskId":%s}`, original), "reverted already")

			revert(undone.Text("id"))
			testkit.Equal(t, d.task(original).Text("changes.landed.revertedBy")+d.read("a.txt"), "one\nmore\n")
		})
	}
}

func TestARevertLeavesOutTheChecksThatNeedTheWork(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{}`)
	first := d.land("echo two > a.txt", `,"verify":["grep two a.txt","true"]`).Text("id")
	second := d.land("echo three > a.txt", `,"verify":["grep three a.txt","true"]`).Text("id")
	result := d.call("tasks/revert", `{"taskId":%s}`, first)
	testkit.Equal(t, result.Column("builtOn", "taskId"), []string{second})
	testkit.Has(t, d.wait(result.Text("task.id")).Text("error.message"), "later commits change the same lines", "a.txt")

	result = d.call("tasks/revert", `{"taskId":%s}`, second)
	testkit.Has(t, result.Text("warnings.0"), "`grep three a.txt` is not run")
	testkit.Equal(t, d.wait(result.Text("task.id")).Column("checks", "command"), []string{"true"})
	testkit.Equal(t, d.read("a.txt"), "two\n")
}
