package orchestrator_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

// puppet is a running attempt that a test makes calls for.
type puppet struct {
	*daemon
	job    agents.Job
	finish chan error
}

func (p puppet) ask(method, format string, args ...any) value {
	return rpc(p.t, p.job.URL, method, string(params(format, args...)), bearer(p.job.Token)...).value
}

func (p puppet) delegate(line, fields string, args ...any) string {
	p.t.Helper()
	answer := p.ask("tasks/create", `{"type":"t","description":%s`+fields+`}`, append([]any{line}, args...)...)
	testkit.Equal(p.t, answer.Text("error"), "")
	return answer.Text("result.taskId")
}

// withPuppets opens a daemon that hands the test each attempt at a task described as "puppet". others does the rest.
func withPuppets(t *testing.T, settings string, others agents.RuntimeFunc) (d *daemon, next func() puppet) {
	t.Helper()
	started := make(chan puppet, 10)
	d = open(t, settings, withRuntime(func(ctx context.Context, job agents.Job) (agents.Result, error) {
		if !strings.HasPrefix(job.Prompt, "puppet") {
			return others(ctx, job)
		}
		p := puppet{job: job, finish: make(chan error, 1)}
		started <- p
		select {
		case err := <-p.finish:
			return agents.Result{}, err
		case <-ctx.Done():
			return agents.Result{}, ctx.Err()
		}
	}))
	return d, func() puppet {
		testkit.Eventually(t, "an attempt has started", func() bool { return len(started) > 0 })
		p := <-started
		p.daemon = d
		return p
	}
}

func TestChildrenWorkFromAndMergeIntoTheirParent(t *testing.T) {
	skipGitIfShort(t)
	t.Parallel()
	d, next := withPuppets(t, `{"orchestrator":{"maxConcurrentAgents":1,"verify":["cat plan b c"]}}`, shellAgent)
	testkit.Commit(t, d.dir, "a.txt", "")
	id := d.createShellTask("puppet", `,"merge":true`)
	parent := next()
	testkit.Write(t, parent.job.Dir, "plan", "p")
	b := parent.delegate("cp plan b", "")
	c := parent.delegate(d.waitForFile("gate")+"; cp b c", `,"dependencies":[%s]`, b)
	d.awaitStatus(c, "running")

	parent.finish <- errors.New("it crashed")
	d.awaitStatus(id, "queued")
	d.openGate()
	parent = next()
	testkit.Has(t, parent.job.Prompt, "delegated earlier", b+" (completed)", c)
	testkit.Equal(t, parent.ask("tasks/wait", `{"taskId":%s}`, c).Text("result.task.parentId"), id)
	testkit.Equal(t, d.git("ls-tree", "--name-only", "main"), "a.txt")
	orphan := parent.delegate("sleep 600", "")
	parent.finish <- nil
	testkit.Equal(t, d.wait(id).Text("checks.0.result.stdout")+d.read("c"), "pppp")
	testkit.Equal(t, d.wait(orphan).Text("message"), "its parent ended")
	testkit.Has(t, d.task(id).Text("message"), "1 of its 3 child tasks did not complete")
	testkit.Has(t, d.mustFail("conflict", "tasks/retry", `{"taskId":%s}`, orphan), "retry that one")
}

func TestAnAttemptReachesOnlyItsOwnChildren(t *testing.T) {
	t.Parallel()
	d, next := withPuppets(t, `{"orchestrator":{"maxTaskDepth":1,"maxChildTasks":2}}`, shellAgent)
	stranger, id := d.createShellTask("true", `,"idempotencyKey":"k"`), d.createShellTask("puppet", "")
	parent := next()
	for _, method := range []string{"tasks/status", "tasks/wait", "tasks/logs", "tasks/cancel", "tasks/retry", "tasks/progress"} {
		testkit.Equal(t, parent.ask(method, `{"taskId":%s}`, stranger).Text("error.data.kind"), "forbidden")
	}
	testkit.Equal(t, parent.ask("tasks/cancel", `{"taskId":%s}`, id).Text("error.data.kind"), "forbidden")
	testkit.Equal(t, parent.ask("tasks/progress", `{"taskId":%s,"progress":0.3}`, id).Text("result.task.progress"), "0.3")
	refusal := func(p puppet, fields string, args ...any) string {
		return p.ask("tasks/create", `{"type":"t","description":"true"`+fields+`}`, args...).Text("error.message")
	}
	testkit.Has(t, refusal(parent, `,"dependencies":[%s]`, id), "only on other children")
	testkit.Has(t, refusal(parent, `,"command":"true"`), "exec")
	testkit.Has(t, refusal(parent, `,"base":"main"`), "leave out base")

	child := parent.delegate("puppet", `,"idempotencyKey":"k"`)
	testkit.Equal(t, child != stranger, true)
	testkit.Has(t, refusal(next(), ""), "maxTaskDepth")
	parent.delegate("true", "")
	testkit.Has(t, refusal(parent, ""), "maxChildTasks")
	d.call("tasks/cancel", `{"taskId":%s}`, id)
	testkit.Equal(t, d.task(child).Column("attempts", "outcome"), []string{"cancelled"})
}

func TestChildrenDrawOnTheirParentsBudget(t *testing.T) {
	t.Parallel()
	d, next := withPuppets(t, `{"orchestrator":{"dailyBudget":4}}`, spending)
	id := d.createShellTask("puppet", `,"assignToAgentType":"coordinator","budget":{"usd":4}`)
	parent := next()
	testkit.Equal(t, parent.job.MaxUSD, 1)
	d.awaitWaiting(d.createShellTask("0", `,"assignToAgentType":"implementer"`), "$4 set aside for running attempts")
	testkit.Equal(t, d.wait(parent.delegate("1", `,"budget":{"usd":2}`)).Text("status"), "completed")
	greedy := d.wait(parent.delegate("99", ""))
	testkit.Has(t, greedy.Text("error.message"), "its parent's attempt has a budget of $3, with $3 charged")
	testkit.Equal(t, d.task(id).Text("usage.usd")+" "+d.call("system/status", `{}`).Text("usage.usd"), "3 3")
}

func TestAParentThatWaitsDoesNotStall(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits out a stall timeout")
	}
	t.Parallel()
	d, next := withPuppets(t, `{"orchestrator":{"stallTimeout":"5s"},"sandbox":{"mode":"off"}}`, shellAgent)
	id := d.createShellTask("puppet", `,"maxAttempts":1`)
	child := next().delegate("true", `,"runtime":"external"`)
	testkit.Equal(t, d.wait(d.createShellTask("sleep 600", `,"maxAttempts":2`)).Text("error.kind"), "stalled")
	testkit.Equal(t, d.task(id).Text("status"), "running")
	d.call("tasks/cancel", `{"taskId":%s}`, child)
	testkit.Equal(t, d.wait(id).Text("error.kind"), "stalled")
}

func TestAChildThatLandsLateIsNotPartOfWhatWasVerified(t *testing.T) {
	skipGitIfShort(t)
	t.Parallel()
	d, next := withPuppets(t, `{`+withSignals+`}`, shellAgent)
	testkit.Commit(t, d.dir, "a.txt", "")
	id := d.createShellTask("puppet", `,"verify":[%s]`, fmt.Sprintf("touch built %s/checking; %s; [ ! -e bad ]", d.signals(), d.waitForFile("gate")))
	parent := next()
	testkit.Write(t, parent.job.Dir, "plan", "")
	child := parent.delegate(d.waitForFile(".claude-flow/signals/checking")+"; touch bad", "")
	parent.finish <- nil
	testkit.Equal(t, d.wait(child).Text("changes.merged"), "true")
	d.openGate()
	task := d.wait(id)
	testkit.Equal(t, task.Text("verified")+task.Text("changes.files"), `true["plan"]`)
}

func TestWhatAParentHasSpentIsNotItsChildrens(t *testing.T) {
	t.Parallel()
	d, next := withPuppets(t, `{}`, spending)
	d.createShellTask("puppet", `,"budget":{"usd":4}`)
	parent := next()
	parent.job.Report(agents.Progress{Usage: tasks.Usage{USD: 3}})
	testkit.Equal(t, d.wait(parent.delegate("99", "")).Text("usage.usd"), "1")
}
