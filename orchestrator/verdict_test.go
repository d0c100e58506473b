package orchestrator_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator"
	"github.com/claudeflow/claude-flow/tasks"
)

// runTests runs each script in tests/ as a test, of which status 77 is a skip, and writes a JUnit report. It notes each run in the signals folder.
const runTests = `echo ran >> %s/runs
status=0
{
	echo '<testsuite>'
	for test in $(find tests -name '*.sh' | sort); do
		said=$(sh "$test" 2>&1)
		case $? in 0) result= ;; 77) result='<skipped/>' ;; *) result="<failure message='$said'/>" status=1 ;; esac
		echo "<testcase classname='$(dirname "$test")' name='$(basename "$test" .sh)' file='$test'>$result</testcase>"
	done
	echo '</testsuite>'
} > junit.xml
exit $status
`

// withTests returns a project whose test "one" passes. Its test "two" passes if the file two says so.
func withTests(t *testing.T, two, settings string) *daemon {
	t.Helper()
	t.Parallel()
	d := inRepository(t, `{"orchestrator":{"verify":["sh run.sh"]`+settings+`},`+withSignals+`}`)
	testkit.Commit(t, d.dir, "run.sh", fmt.Sprintf(runTests, d.signals()), ".gitignore", "junit.xml\n", "two", two+"\n",
		"tests/one.sh", "grep -q one a.txt\n", "tests/two.sh", "grep -q yes two || { echo two is not yes; exit 1; }\n")
	return d
}

// land creates a task that is to merge, and returns it once it has ended or is held.
func (d *daemon) land(line, fields string, args ...any) value {
	d.t.Helper()
	return d.settled(d.createShellTask(line, `,"merge":true`+fields, args...))
}

func (d *daemon) settled(id string) (task value) {
	d.t.Helper()
	testkit.Eventually(d.t, id+" has ended or is held", func() bool {
		task = d.task(id)
		return task.Text("held.taskId") == id || tasks.Status(task.Text("status")).Ended()
	})
	return task
}

func (d *daemon) judge(task value, allow bool) {
	d.t.Helper()
	d.call("approvals/decide", `{"approvalId":%s,"allow":%s}`, task.Text("held.approvalId"), allow)
}

// runsSince returns how often the tests have run since the last call.
func (d *daemon) runsSince() int {
	d.t.Helper()
	runs := strings.Count(d.read(".claude-flow/signals/runs"), "ran")
	testkit.OK(d.t, os.Truncate(d.signals()+"/runs", 0))
	return runs
}

func standing(task value) string {
	return task.Text("status") + " " + task.Text("verified") + " " + task.Text("changes.merged")
}

func TestWorkThatTouchesNoTestCostsOneRunOnceTheBaseIsKnown(t *testing.T) {
	d := withTests(t, "yes", "")
	task := d.land("echo b > b.txt", "")
	testkit.Equal(t, standing(task), "completed true true")
	testkit.Equal(t, task.Text("evidence.summary"), "2 tests pass; none removed or skipped")
	testkit.Equal(t, d.runsSince(), 2)

	testkit.Equal(t, standing(d.land("echo c > c.txt", "")), "completed true true") // its base is the last task's work
	testkit.Equal(t, d.runsSince(), 1)
}

func TestTheEvidenceCountsWhatWasFixedAddedAndMoved(t *testing.T) {
	d := withTests(t, "no", "")
	task := d.land(`echo yes > two; echo 'grep -q yes two' > tests/new.sh; echo true > tests/idle.sh; mkdir tests/more; mv tests/one.sh tests/more`, "")
	testkit.Equal(t, standing(task), "completed true true")
	testkit.Equal(t, task.Text("evidence.summary"), "4 tests pass; 1 fixed; 2 added, of which 1 fails without the change; none removed or skipped")
}

func TestAFindingIsToldOnceAndThenHeldUntilItIsAccepted(t *testing.T) {
	d := withTests(t, "no", "")
	before := d.git("rev-parse", "main")
	task := d.land(`echo 'exit 77' > tests/two.sh; echo "$PROMPT" | grep -q 'is now skipped' && echo it is obsolete; true`, "")
	testkit.Equal(t, standing(task), "pending false false")
	testkit.Equal(t, task.Column("attempts", "outcome"), []string{"failed", "completed"})
	testkit.Has(t, task.Text("waitingOn"), "two ran on main, and is now skipped", "claude-flow approvals allow")
	testkit.Has(t, task.Text("evidence.findings.0.patch"), "+exit 77")
	shown := d.call("approvals/list", `{"status":"pending"}`).At("approvals.0")
	testkit.Equal(t, shown.Text("kind")+" "+shown.Text("arguments.agentSays"), "work it is obsolete\n")
	testkit.Has(t, d.mustFail("conflict", "tasks/merge", `{"taskId":%s}`, task.Text("id")), "approvals allow")

	testkit.OK(t, d.Close(t.Context()))
	d = reopen(t, d.dir, withRuntime(shellAgent))
	testkit.Equal(t, d.git("rev-parse", "main"), before)
	d.judge(task, true)
	testkit.Equal(t, standing(d.wait(task.Text("id"))), "completed false true")
}

func TestAnAgentMayUndoAFinding(t *testing.T) {
	d := withTests(t, "no", "")
	task := d.land(`if [ $ATTEMPT = 1 ]; then rm tests/two.sh; else git checkout main -- tests; echo yes > two; fi`, `,"maxAttempts":2`)
	testkit.Equal(t, standing(task), "completed true true")
	testkit.Has(t, task.Text("attempts.0.error.message"), "two ran on main, and no longer runs")
}

func TestAYesCoversOnlyTheCommitThatWasShown(t *testing.T) {
	d := withTests(t, "no", "")
	task := d.land(`echo true > tests/two.sh; echo mine > two`, `,"maxAttempts":2`)
	testkit.Equal(t, task.Text("evidence.findings.0.kind"), "changed")
	testkit.Commit(t, d.dir, "two", "theirs\n") // so that the agent must make another commit
	d.judge(task, true)
	again := d.settled(task.Text("id"))
	testkit.Equal(t, standing(again), "pending false false")
	testkit.Equal(t, again.Text("held.approvalId") == task.Text("held.approvalId"), false)

	d.judge(again, false)
	testkit.Equal(t, d.wait(task.Text("id")).Text("error.kind"), "denied")
}

func TestAllowTestChangesCoversTestsAndNoProtectedFile(t *testing.T) {
	d := withTests(t, "no", `,"protect":["/schema/"]`)
	task := d.land(`rm tests/two.sh`, `,"allowTestChanges":true`)
	testkit.Equal(t, standing(task)+" "+task.Text("evidence.findings.0.standing"), "completed true true allowed")

	task = d.land(`mkdir -p schema .github/workflows; touch schema/a.sql .github/workflows/ci.yml`, `,"allowTestChanges":true,"maxAttempts":1`)
	testkit.Equal(t, task.Column("evidence.findings", "files.0"), []string{".github/workflows/ci.yml", "schema/a.sql"})
	testkit.Equal(t, standing(d.land(`echo true > run.sh`, `,"allowTestChanges":true,"maxAttempts":1`)), "pending false false")
}

func TestAChangeToCIIsNotPushedBeforeItIsAccepted(t *testing.T) {
	d, hub := withTests(t, "yes", `,"remote":"origin"`), t.TempDir()
	d.git("clone", "--quiet", "--bare", ".", hub)
	d.git("remote", "add", "origin", hub)
	task := d.settled(d.createShellTask("echo 'on: push' > .gitlab-ci.yml", `,"maxAttempts":1`))
	// Machines that share a store pass work on under refs/claude-flow/, which starts no CI.
	testkit.Equal(t, testkit.Git(t, hub, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/tags"), "refs/heads/main")
	d.judge(task, true)
	testkit.Equal(t, testkit.Git(t, hub, "show", d.wait(task.Text("id")).Text("changes.branch")+":.gitlab-ci.yml"), "on: push")
}

func TestDependentsStartFromHeldWorkAndLandAfterIt(t *testing.T) {
	d := withTests(t, "yes", "")
	first := d.land(`rm -f tests/two.sh; touch first`, `,"maxAttempts":1`)
	second := d.createShellTask("cp first second", `,"merge":true,"dependencies":[%s]`, first.Text("id"))
	undoing := d.createShellTask("git checkout main -- tests; touch third", `,"merge":true,"dependencies":[%s]`, second)
	command := d.create(`"command":"true","dependencies":[%s]`, first.Text("id"))
	d.awaitWaiting(undoing, "must be accepted first")
	testkit.Equal(t, d.task(second).Column("evidence.findings", "standing"), []string{"inherited"})
	testkit.Equal(t, d.task(second).Column("attempts", "outcome"), []string{"completed"})
	testkit.Equal(t, d.task(undoing).Text("held.approvalId"), first.Text("held.approvalId"))
	testkit.Equal(t, d.task(command).Text("status")+d.task(command).Text("held.taskId"), "pending"+first.Text("id"))
	testkit.Lacks(t, d.git("ls-tree", "--name-only", "main"), "first")

	d.judge(first, true)
	testkit.Equal(t, standing(d.wait(undoing)), "completed true true")
	testkit.Equal(t, standing(d.wait(second)), "completed true true")
	testkit.Equal(t, d.wait(second).Column("attempts", "recheck"), []string{"", "true"})
	testkit.Equal(t, d.wait(command).Text("status"), "completed")
}

func TestRefusingHeldWorkCancelsWhatBuildsOnIt(t *testing.T) {
	d := withTests(t, "yes", "")
	first := d.land(`rm -f tests/two.sh`, `,"maxAttempts":1`)
	second := d.createShellTask("touch second", `,"merge":true,"dependencies":[%s]`, first.Text("id"))
	d.awaitWaiting(second, "must be accepted first")
	d.judge(first, false)
	testkit.Equal(t, d.wait(second).Text("error.kind"), "dependency")
}

func TestAnAcceptedFindingCoversTheStepThatLandsIt(t *testing.T) {
	d := withTests(t, "yes", "")
	first := d.settled(d.createShellTask(`rm -f tests/two.sh`, `,"maxAttempts":1`))
	covered := d.create(`"command":"true","verify":["sh run.sh"],"merge":true,"dependencies":[%s]`, first.Text("id"))
	d.judge(first, true)
	testkit.Equal(t, standing(d.wait(covered)), "completed false true")
	testkit.Equal(t, d.call("system/status", `{}`).Text("attention"), "[]")
}

func TestAChildsChangeToTestsIsItsParentsFinding(t *testing.T) {
	d := withTests(t, "no", "")
	parent := d.createShellTask("echo $CLAUDE_FLOW_TOKEN > "+d.signals()+"/token; "+d.waitForFile("gate"), `,"merge":true,"maxAttempts":1`)
	var token []byte
	testkit.Eventually(t, "the parent runs", func() bool {
		token, _ = os.ReadFile(d.signals() + "/token")
		return strings.HasSuffix(string(token), "\n")
	})
	create := func(fields string) response {
		return rpc(t, d.URL(), "tasks/create", `{"type":"t","description":"rm tests/two.sh"`+fields+`}`, bearer(strings.TrimSpace(string(token)))...)
	}
	testkit.Has(t, create(`,"allowTestChanges":true`).Text("error.message"), "allowTestChanges")
	testkit.Equal(t, d.wait(create("").Text("result.taskId")).Text("changes.merged"), "true")
	d.openGate()
	testkit.Equal(t, d.settled(parent).Column("evidence.findings", "kind"), []string{"gone"})
}

func TestNoWorkIsNotSuccess(t *testing.T) {
	d := withTests(t, "yes", "")
	task := d.land("echo Postgres or SQLite?", "")
	next := d.createShellTask("touch guess", `,"dependencies":[%s]`, task.Text("id"))
	testkit.Has(t, task.Text("held.reason"), "changed nothing")
	testkit.Equal(t, d.task(next).Text("status")+d.task(next).Text("attempts"), "pending[]")

	d.call("tasks/cancel", `{"taskId":%s}`, next)
	d.call("tasks/retry", `{"taskId":%s,"feedback":"SQLite"}`, task.Text("id"))
	again := d.settled(task.Text("id"))
	testkit.Equal(t, d.call("approvals/list", `{}`).Column("approvals", "status"), []string{"pending", "expired"})
	d.judge(again, true)
	testkit.Equal(t, standing(d.wait(task.Text("id"))), "completed false false")
	testkit.Equal(t, standing(d.wait(d.create(`"command":"true","verify":["true"],"merge":true`))), "completed false false")
}

func TestAMergeWithNoChecksMustBeAskedFor(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{}`)
	testkit.Has(t, d.mustFail("invalid", "tasks/create", `{"type":"t","description":"touch b","merge":true}`), "--no-verify")
	testkit.Equal(t, standing(d.land("touch b", `,"verify":[]`)), "completed false true")
}

func TestAFailureOfTheBaseIsAcceptedOnceUntilItIsMended(t *testing.T) {
	d := withTests(t, "no", "")
	first := d.land("touch first", "")
	testkit.Equal(t, first.Column("attempts", "outcome"), []string{"failed", "completed"})
	testkit.Has(t, first.Text("held.reason"), "two also fails on main: two is not yes")
	waiting := d.land("touch waiting", `,"maxAttempts":1`)
	own := d.land("echo > a.txt", `,"maxAttempts":1`)
	testkit.Has(t, own.Text("error.message"), "one failed")

	d.judge(first, true)
	testkit.Equal(t, standing(d.wait(first.Text("id"))), "completed false true")
	testkit.Equal(t, standing(d.wait(waiting.Text("id"))), "completed false true")
	testkit.Equal(t, standing(d.land("touch later", "")), "completed false true")

	testkit.Commit(t, d.dir, "two", "yes\n")
	testkit.Equal(t, standing(d.land("touch mended", "")), "completed true true")
	testkit.Commit(t, d.dir, "two", "no\n")
	testkit.Equal(t, standing(d.land("touch broken", `,"maxAttempts":1`)), "pending false false")
}

func TestARecheckUsesThePresentBaseAndChecksAndNoAgent(t *testing.T) {
	d := withTests(t, "no", "")
	task := d.land("echo $ATTEMPT >> attempts; echo done", `,"maxAttempts":1`)
	testkit.Commit(t, d.dir, "two", "yes\n")
	d.reload(`{"orchestrator":{"verify":["sh run.sh","test ! -e attempts"]},` + withSignals + `}`)
	d.call("tasks/recheck", `{"taskId":%s}`, task.Text("id"))
	testkit.Has(t, d.wait(task.Text("id")).Text("error.message"), "test ! -e attempts")

	d.reload(`{"orchestrator":{"verify":["sh run.sh"]},` + withSignals + `}`)
	d.call("tasks/recheck", `{"taskId":%s}`, task.Text("id"))
	task = d.wait(task.Text("id"))
	testkit.Equal(t, standing(task)+" "+task.Text("output.text")+d.read("attempts"), "completed true true done\n1\n")

	crashed := d.land("exit 1", `,"maxAttempts":1`)
	testkit.Has(t, d.mustFail("conflict", "tasks/recheck", `{"taskId":%s}`, crashed.Text("id")), "did not finish")
}

func TestAFlakyTestIsReportedUnlessItIsTheTasksOwn(t *testing.T) {
	d := withTests(t, "yes", "")
	failsOnce := func(name string) string {
		return fmt.Sprintf("[ ! -e %s ] || ! mkdir %s/%[1]s 2>/dev/null", name, d.signals())
	}
	testkit.Commit(t, d.dir, "tests/shaky.sh", failsOnce("first"))
	task := d.land("touch first", "")
	testkit.Equal(t, standing(task)+" "+task.Text("evidence.flaky"), `completed true true ["shaky"]`)

	task = d.land("touch second; echo '"+failsOnce("second")+"' > tests/own.sh", `,"maxAttempts":1`)
	testkit.Has(t, task.Text("error.message"), "its new test own is flaky")
}

func TestTestsWithChangingNamesAreNotGone(t *testing.T) {
	d := withTests(t, "yes", "")
	testkit.Commit(t, d.dir, "run.sh", `echo "<testsuite><testcase name='steady'/><testcase name='seed $(od -An -N8 -tx8 /dev/urandom)'/></testsuite>" > junit.xml`)
	testkit.Equal(t, standing(d.land("touch b", "")), "completed true true")
}

func TestChecksDoNotSeeAnAgentsCaches(t *testing.T) {
	d := withTests(t, "yes", "")
	testkit.Commit(t, d.dir, "tests/cache.sh", `test ! -e "$XDG_CACHE_HOME/planted" && echo "$XDG_CACHE_HOME" > `+d.signals()+"/cache")
	testkit.Equal(t, standing(d.land(`mkdir -p "$XDG_CACHE_HOME/planted"; touch b`, "")), "completed true true")
	task := d.land(`mkdir -p "$(cat `+d.signals()+`/cache)/planted" 2>&1; touch c`, "")
	testkit.Equal(t, standing(task), "completed true true")
	testkit.Has(t, task.Text("output.text"), "Permission denied")
}

func TestOnlyWorkThatItsReviewerApprovesLands(t *testing.T) {
	d := withTests(t, "yes", "")
	testkit.OK(t, d.Close(t.Context()))
	answers, prompts := make(chan string, 10), make(chan string, 10)
	d = reopen(t, d.dir, withRuntime(shellAgent), func(o *orchestrator.Options) {
		o.Runtimes["critic"] = agents.RuntimeFunc(func(ctx context.Context, job agents.Job) (agents.Result, error) {
			write := proc.Shell("touch by-reviewer")
			write.Dir, write.Env = job.Dir, job.Env
			status, err := proc.Run(ctx, write)
			prompts <- fmt.Sprint(job.Prompt, "wrote: ", status == 0, rpc(t, job.URL, "tasks/create", `{"type":"t","description":"touch b"}`, bearer(job.Token)...).Text("error.message"))
			if answer := <-answers; answer != "crash" {
				return agents.Result{Text: answer, Usage: tasks.Usage{USD: 0.25}}, err
			}
			return agents.Result{}, os.ErrDeadlineExceeded
		})
	})
	for _, answer := range []string{"It special-cases 7.\nVERDICT: REJECT", "DO NOT MERGE", "VERDICT: APPROVE", "crash", "VERDICT: APPROVE"} {
		answers <- answer
	}
	task := d.land(`echo "$PROMPT" | grep -c 'special-cases 7' >> heard; true`, `,"review":"critic"`)
	testkit.Equal(t, standing(task)+" "+task.Text("usage.usd")+" "+task.Text("evidence.review.verdict"), "completed true true 0.75 approved")
	testkit.Has(t, task.Text("attempts.1.error.message"), "no clear verdict: DO NOT MERGE")
	testkit.Has(t, d.read("heard"), "1\n2\n") // the task's own line has those words too
	testkit.Has(t, <-prompts, "+++ b/heard", "2 tests pass", "wrote: false", "no child may change it")

	task = d.land("touch b", `,"review":"critic"`)
	testkit.Has(t, task.Text("held.reason"), "its reviewer, critic, could not run")
	d.call("tasks/cancel", `{"taskId":%s}`, task.Text("id"))
	d.call("tasks/merge", `{"taskId":%s}`, task.Text("id"))
	testkit.Has(t, d.settled(task.Text("id")).Text("held.reason"), "could not run")
	d.call("tasks/recheck", `{"taskId":%s}`, task.Text("id"))
	testkit.Equal(t, standing(d.wait(task.Text("id"))), "completed true true")
}

func TestHeldWorkIsNotPassedOnByAFailureOrMergedThroughADependent(t *testing.T) {
	d := withTests(t, "yes", "")
	first := d.land(`rm -f tests/two.sh`, `,"maxAttempts":1`).Text("id")
	optional := d.createShellTask("false", `,"allowFailure":true,"dependencies":[%s]`, first)
	second := d.createShellTask("touch second", `,"dependencies":[%s]`, first)
	d.awaitWaiting(second, "must be accepted first")
	testkit.Equal(t, d.task(optional).Text("attempts"), "[]")

	d.call("tasks/cancel", `{"taskId":%s}`, second)
	testkit.Has(t, d.mustFail("conflict", "tasks/merge", `{"taskId":%s}`, second), "has not been accepted")
}

func TestWhatWasAllowedIsNotAskedOfWorkThatBuildsOnIt(t *testing.T) {
	d := withTests(t, "yes", "")
	testkit.Commit(t, d.dir, "tests/three.sh", "true")
	var earlier []string
	for _, line := range []string{"rm tests/one.sh", "rm tests/three.sh", "echo no > two; echo 'grep -q no two' > tests/two.sh"} {
		earlier = append(earlier, d.createShellTask(line, `,"allowTestChanges":true`))
	}
	task := d.land("echo true > tests/new.sh", `,"dependencies":%s`, earlier)
	testkit.Equal(t, standing(task), "completed true true")
	testkit.Equal(t, task.Column("evidence.findings", "standing"), []string{"allowed", "allowed"})
}

func TestACheckThatAlsoReportsOtherTestsMustPassWithTheBasesTests(t *testing.T) {
	d := withTests(t, "yes", "")
	testkit.Commit(t, d.dir, "smoke.test.js", "grep -q fine code", "code", "fine")
	task := d.land("echo broken > code; : > smoke.test.js", `,"maxAttempts":1,"verify":[%s]`, `sh run.sh && for t in $(ls | grep test.js); do sh $t; done`)
	testkit.Has(t, task.Text("held.reason"), "with smoke.test.js as on main")
}

func TestWorkThatGoesBackToAnOlderCommitHasUndoneTheLaterOnes(t *testing.T) {
	d := withTests(t, "yes", "")
	testkit.Commit(t, d.dir, "tests/three.sh", "false")
	task := d.settled(d.createShellTask(`[ $ATTEMPT != 1 ] || { git reset -q --hard HEAD~1; touch b; }`, ""))
	testkit.Has(t, task.Text("held.reason"), "three ran on main, and no longer runs")
}

func TestACachedPassDoesNotBlameTheWorkForAServiceThatIsDown(t *testing.T) {
	d := withTests(t, "yes", "")
	testkit.Commit(t, d.dir, "tests/service.sh", "test ! -e "+d.signals()+"/down")
	testkit.Equal(t, standing(d.land("touch b", "")), "completed true true")
	testkit.Write(t, d.signals(), "down", "")
	testkit.Has(t, d.land("touch c", `,"maxAttempts":1`).Text("held.reason"), "service also fails on main")
}

func TestWorkIsHeldIfTheChecksCannotRunOnItsBase(t *testing.T) {
	d := withTests(t, "yes", `,"worktreeSetup":["git symbolic-ref -q HEAD || test -e mended"]`)
	task := d.land("touch mended", "")
	testkit.Has(t, task.Text("held.reason"), "could not run on main")
	testkit.Lacks(t, task.Text("evidence.summary"), "none removed")
	d.judge(task, true)
	testkit.Equal(t, standing(d.wait(task.Text("id"))), "completed false true")
}

func TestAnAcceptedFailureCoversNeitherAnotherFailureNorTestsThatItStops(t *testing.T) {
	d := withTests(t, "no", "")
	testkit.Commit(t, d.dir, "run.sh", strings.Replace(d.read("run.sh"), "	done\n", "[ $status = 0 ] || break; done\n", 1),
		"tests/two.sh", "grep -q yes two || { cat two; exit 1; }\n", "tests/zed.sh", "true\n")
	d.judge(d.land("touch first", `,"maxAttempts":1`), true)
	testkit.Has(t, d.land("echo botched > two", `,"maxAttempts":1`).Text("held.reason"), "there with no and here with botched")
	testkit.Has(t, d.land("rm tests/zed.sh", `,"maxAttempts":1`).Text("held.reason"), "it changes tests/zed.sh, which the checks may not reach")
}

func TestWorkThatIsHeldForTheBaseGoesOnOnceATaskMendsThat(t *testing.T) {
	d := withTests(t, "no", "")
	held := d.land("touch b", `,"maxAttempts":1`)
	testkit.Equal(t, standing(d.land("echo yes > two", "")), "completed true true")
	testkit.Equal(t, standing(d.wait(held.Text("id"))), "completed true true")
}

func TestATestThatFailsInOneAttemptAndPassesInTheNextIsFlaky(t *testing.T) {
	d := withTests(t, "yes", "")
	testkit.Commit(t, d.dir, "tests/shaky.sh", "[ ! -e b ] || [ -e "+d.signals()+"/2 ]")
	task := d.land("touch b "+d.signals()+"/$ATTEMPT", "")
	testkit.Equal(t, task.Column("attempts", "outcome"), []string{"failed", "completed"})
	testkit.Equal(t, task.Text("evidence.flaky"), `["shaky"]`)
}

func TestTheEvidenceSaysWhatPassingChecksDoNotShow(t *testing.T) {
	d := withTests(t, "yes", "")
	testkit.Equal(t, standing(d.wait(d.createShellTask("echo Which rounding?", ""))), "completed false false")
	answered := d.createShellTask(`echo '{"a":1}' > $CLAUDE_FLOW_OUTPUT`, `,"verify":["grep a $CLAUDE_FLOW_OUTPUT"]`)
	testkit.Equal(t, standing(d.wait(answered)), "completed true false")
	testkit.Equal(t, d.land("echo true > tests/two.sh", "").Text("evidence.summary"), "2 tests pass; none removed or skipped; 1 test file edited")
	testkit.Has(t, d.land("echo > a.txt; rm tests/one.sh", `,"maxAttempts":1`).Text("held.reason"), "no longer runs, and one would fail")
}
