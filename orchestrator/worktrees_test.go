package orchestrator_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// shellAgent is an agent that runs the first line of its prompt as a shell command, with $PROMPT and $ATTEMPT set.
func shellAgent(ctx context.Context, job agents.Job) (agents.Result, error) {
	line, _, _ := strings.Cut(job.Prompt, "\n")
	c, _ := proc.Allowlist(nil).Line(line)
	c.Dir, c.Env = job.Dir, append(job.Env, "PROMPT="+job.Prompt, fmt.Sprint("ATTEMPT=", job.Attempt))
	ran, err := proc.Capture(ctx, c, 1<<20, job.Log)
	return agents.Result{Text: ran.Stdout, StatusCode: ran.StatusCode}, err
}

// inRepository opens a daemon whose agents are shellAgents, in a repository that has the file a.txt.
func inRepository(t *testing.T, settings string) *daemon {
	t.Helper()
	skipGitIfShort(t)
	d := open(t, settings, withRuntime(shellAgent))
	testkit.Commit(t, d.dir, "a.txt", "one\n")
	t.Cleanup(func() {
		testkit.OK(t, d.Close(t.Context()))
		testkit.NoCheckouts(t, project.Project{Root: d.dir, State: filepath.Join(d.dir, ".claude-flow", "state")}.Checkouts())
	})
	return d
}

func skipGitIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("each attempt on a branch runs git dozens of times")
	}
}

// createShellTask creates a task for a shellAgent.
func (d *daemon) createShellTask(line, fields string, args ...any) string {
	d.t.Helper()
	return d.call("tasks/create", `{"type":"test","description":%s`+fields+`}`, append([]any{line}, args...)...).Text("taskId")
}

func (d *daemon) git(args ...string) string {
	d.t.Helper()
	return testkit.Git(d.t, d.dir, args...)
}

// waitForFile is a command that waits for a file in the root.
func (d *daemon) waitForFile(name string) string {
	return fmt.Sprintf("until [ -e %s/%s ]; do sleep 0.1; done", d.dir, name)
}

// withSignals is the setting that lets sandboxed work tell the test how far it has come, by files in the folder that signals returns.
const withSignals = `"sandbox":{"write":[".claude-flow/signals"]}`

func (d *daemon) signals() string {
	return filepath.Dir(testkit.Write(d.t, d.dir, ".claude-flow/signals/.gitignore", "*"))
}

func TestAnAgentWorksOnABranchOfItsOwn(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{"orchestrator":{"worktreeSetup":["cp $CLAUDE_FLOW_ROOT/local.txt ."]}}`)
	testkit.Write(t, d.dir, "a.txt", "mine\n")
	testkit.Write(t, d.dir, "local.txt", "untracked")
	created := d.call("tasks/create", `{"type":"t","description":"cat a.txt local.txt; echo two >> a.txt","verify":["grep two a.txt","touch built"]}`)
	testkit.Has(t, created.Text("warnings"), "uncommitted changes to a.txt, local.txt")
	task := d.wait(created.Text("taskId"))
	testkit.Equal(t, task.Text("output.text"), "one\nuntracked")
	testkit.Equal(t, task.Text("verified")+task.Text("changes.files")+task.Text("changes.merged"), `true["a.txt"]false`)
	testkit.Equal(t, d.git("rev-parse", task.Text("changes.branch")), task.Text("changes.commit"))
	testkit.Equal(t, d.read("a.txt"), "mine\n")
	testkit.Has(t, d.call("tasks/status", `{"taskId":%s,"diff":true}`, task.Text("id")).Text("diff"), " one\n+two")

	d.call("tasks/retry", `{"taskId":%s,"feedback":"once more"}`, task.Text("id"))
	testkit.Equal(t, d.wait(task.Text("id")).Text("output.text"), "one\ntwo\nuntracked")

	idle := d.wait(d.createShellTask("true", ""))
	testkit.Equal(t, idle.Text("changes.files")+idle.Text("changes.branch"), "[]")
	testkit.Equal(t, d.git("branch", "--list", "*"+idle.Text("id")), "")
	testkit.Has(t, d.mustFail("conflict", "tasks/merge", `{"taskId":%s}`, idle.Text("id")), "nothing to merge")

	testkit.Equal(t, d.wait(d.createShellTask("cat a.txt", `,"workspace":"shared"`)).Text("output.text"), "mine\n")
	testkit.Equal(t, d.wait(d.create(`"command":"cat a.txt"`)).Text("output.text"), "mine\n")
}

func TestWorkThatFailsOrIsCancelledStaysOnItsBranch(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{}`)
	failed := d.wait(d.createShellTask("echo $ATTEMPT >> tries; exit 1", `,"maxAttempts":2`))
	testkit.Equal(t, d.git("show", failed.Text("changes.branch")+":tries"), "1\n2")

	id := d.createShellTask("echo half > b.txt; echo written; sleep 600", "")
	testkit.Eventually(t, "it has written", func() bool { return d.call("tasks/logs", `{"taskId":%s}`, id).Text("text") != "" })
	d.call("tasks/cancel", `{"taskId":%s}`, id)
	testkit.Equal(t, d.git("show", d.task(id).Text("changes.branch")+":b.txt"), "half")
}

func TestDependentsStartFromEarlierWork(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{}`)
	b, c := d.createShellTask("echo b > b.txt", ""), d.createShellTask("echo c > c.txt", "")
	both := d.create(`"command":"cat b.txt c.txt","dependencies":[%s,%s]`, b, c)
	testkit.Equal(t, d.wait(both).Text("output.text"), "b\nc\n")
	testkit.Equal(t, d.wait(d.create(`"command":"cat c.txt","dependencies":[%s]`, both)).Text("output.text"), "c\n")
	testkit.Equal(t, d.git("ls-files", "--cached", "--others", "*.txt"), "a.txt")

	x, y := d.createShellTask("echo x > a.txt", ""), d.createShellTask("echo y > a.txt", "")
	testkit.Equal(t, d.wait(d.create(`"command":"true","dependencies":[%s,%s]`, x, y)).Text("error.kind"), "conflict")
	resolved := d.wait(d.createShellTask(`[ $ATTEMPT = 1 ] || echo xy > a.txt; echo "$PROMPT"`, `,"dependencies":[%s,%s]`, x, y))
	testkit.Equal(t, resolved.Column("attempts", "error.kind"), []string{"conflict", ""})
	testkit.Has(t, resolved.Text("output.text"), "left conflicts in these files", "a.txt")
}

func TestInvalidWorkspaceOptionsAreRefused(t *testing.T) {
	t.Parallel()
	const task = `{"type":"t","description":"true",`
	testkit.Has(t, open(t, `{}`, withRuntime(shellAgent)).mustFail("invalid", "tasks/create", task+`"merge":true}`), "git repository")
	d := inRepository(t, `{}`)
	for fields, want := range map[string]string{
		`"base":"nowhere"`: "no branch", `"base":"--help"`: "no branch", `"workspace":"shared","merge":true`: "need a worktree",
		`"base":"HEAD~0","merge":true`: "need a branch", `"runtime":"external","merge":true`: "external",
	} {
		testkit.Has(t, d.mustFail("invalid", "tasks/create", task+fields+"}"), want)
	}
}

func TestSetUpChangesAreNotCommitted(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{"orchestrator":{"worktreeSetup":["echo secret > env; echo lock >> a.txt","[ ! -e broken ]"]}}`)
	testkit.Equal(t, d.wait(d.createShellTask("touch b; git add env", "")).Text("changes.files"), `["b"]`)
	testkit.Equal(t, d.wait(d.createShellTask("echo more >> a.txt", "")).Text("changes.files"), `["a.txt"]`)

	task := d.wait(d.createShellTask(`touch c; if [ $ATTEMPT = 1 ]; then touch broken; else rm broken; fi; echo "$PROMPT"`, `,"merge":true,"verify":["true"]`))
	testkit.Equal(t, task.Column("attempts", "error.kind"), []string{"verify", ""})
	testkit.Has(t, task.Text("output.text"), "Setting it up failed")
	testkit.Equal(t, d.git("ls-tree", "--name-only", "main"), "a.txt\nc")
}

func TestOrdinaryMishapsCostNoWorkAndNoAttempts(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{}`)
	d.git("checkout", "--quiet", "-b", "feature")
	before := d.git("rev-parse", "main")
	testkit.Equal(t, d.wait(d.createShellTask("git checkout -q main; touch b", "")).Text("changes.files"), `["b"]`)
	testkit.Equal(t, d.git("rev-parse", "main"), before)

	task := d.wait(d.createShellTask("git init -q lib; echo kept > lib/x; git rm -q a.txt; echo $ATTEMPT > c", ""))
	id := task.Text("id")
	testkit.Equal(t, task.Text("changes.files"), `["a.txt","c","lib/x"]`)
	testkit.Equal(t, task.Column("changes.leftOut", "name"), []string{"lib/.git/"})

	d.git("checkout", "--quiet", task.Text("changes.branch"))
	d.call("tasks/retry", `{"taskId":%s}`, id)
	d.awaitWaiting(id, "is checked out in "+d.dir)
	d.git("checkout", "--quiet", "feature")
	testkit.Equal(t, d.wait(id).Column("attempts", "outcome"), []string{"completed", "completed"})

	vanished := d.wait(d.createShellTask(`[ $ATTEMPT != 1 ] || rm -rf "$PWD"`, ""))
	testkit.Equal(t, vanished.Column("attempts", "outcome"), []string{"failed", "completed"})
}
