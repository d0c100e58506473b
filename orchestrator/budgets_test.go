package orchestrator_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

// spending is an agent that spends as many dollars as its description says, a quarter at a time, for as long as it is let.
func spending(ctx context.Context, job agents.Job) (result agents.Result, _ error) {
	var wanted float64
	_, _ = fmt.Sscan(job.Prompt, &wanted)
	for result.Usage.USD < wanted && ctx.Err() == nil {
		result.Usage = result.Usage.Plus(tasks.Usage{USD: 0.25, InputTokens: 100})
		job.Report(agents.Progress{Usage: result.Usage})
	}
	return result, ctx.Err()
}

func (d *daemon) awaitWaiting(id, reason string) {
	d.t.Helper()
	testkit.Eventually(d.t, id+" waits as "+reason, func() bool { return strings.Contains(d.task(id).Text("waitingOn"), reason) })
}

func TestATaskStopsAtItsBudget(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`, withRuntime(spending))
	testkit.Equal(t, d.wait(d.createShellTask("5", `,"budget":{"tokens":300}`)).Text("usage"), `{"inputTokens":300,"usd":0.75}`)
	task := d.wait(d.createShellTask("2", `,"budget":{"usd":1}`))
	testkit.Equal(t, task.Column("attempts", "error.kind"), []string{"budget"})
	testkit.Has(t, task.Text("error.message"), "a budget of $1, with $1 charged", "retry it with a larger")
	d.mustFail("conflict", "tasks/retry", `{"taskId":%s}`, task.Text("id"))
	d.call("tasks/retry", `{"taskId":%s,"budget":{"usd":4}}`, task.Text("id"))
	task = d.wait(task.Text("id"))
	testkit.Equal(t, task.Text("status")+" "+task.Text("usage.usd"), "completed 3")
}

func TestSharedBudgetsMakeTasksWait(t *testing.T) {
	t.Parallel()
	d := open(t, `{"orchestrator":{"dailyBudget":3}}`, withRuntime(spending))
	d.call("agents/spawn", `{"type":"thrifty","name":"T","budget":{"usd":0.5}}`)
	byAgent := d.createShellTask("9", `,"assignToAgent":"T","maxAttempts":1`)
	d.awaitWaiting(byAgent, "the agent T has a budget of $0.5, with $0.5 charged")
	d.call("tasks/cancel", `{"taskId":%s}`, byAgent)
	d.call("agents/terminate", `{"agentId":"T"}`)

	run := d.call("workflow/execute", `{"workflow":{"name":"w","settings":{"budget":{"usd":1}},"tasks":[{"id":"a","description":"9"}]}}`)
	d.awaitWaiting(run.Text("run.tasks.0.taskId"), "its run has a budget of $1, with $1 charged")

	byDay := d.createShellTask("2", `,"maxAttempts":1`)
	d.awaitWaiting(byDay, "the day has a budget of $3, with $3 charged; raise orchestrator.dailyBudget")
	status := d.call("system/status", `{}`)
	testkit.Equal(t, status.Text("usage.usd"), "3")
	testkit.Equal(t, status.Column("attention", "kind"), []string{"budget", "budget"})
	testkit.Equal(t, d.wait(d.create(`"command":"true"`)).Text("status"), "completed")
	d.reload(`{"orchestrator":{"dailyBudget":100}}`)
	testkit.Equal(t, d.wait(byDay).Text("status"), "completed")
	d.call("workflow/retry", `{"runId":%s,"budget":{"usd":90}}`, run.Text("runId"))
	testkit.Equal(t, d.awaitRun(run).Text("status"), "completed")
}

func TestUsageThatIsNotReportedIsUnknownAndCostsItsReservation(t *testing.T) {
	t.Parallel()
	d := open(t, `{"runtimes":{"mute":{"kind":"command","command":"cat"}},"orchestrator":{"dailyBudget":{"usd":2}}}`)
	for range 2 {
		created := d.call("tasks/create", `{"type":"work","description":"Work","runtime":"mute","budget":{"usd":1}}`)
		testkit.Has(t, created.Text("warnings"), "mute reports no usage")
		testkit.Equal(t, d.wait(created.Text("taskId")).Text("usage"), `{"unknown":true}`)
	}
	d.awaitWaiting(d.create(`"runtime":"mute"`), "with $2 charged")
	testkit.Equal(t, d.call("system/status", `{}`).Text("usage"), `{"unknown":true}`)
}

func TestNoTaskWaitsForABudgetThatCannotCome(t *testing.T) {
	t.Parallel()
	d := open(t, `{"orchestrator":{"dailyBudget":10}}`, withRuntime(spending))
	testkit.Equal(t, d.wait(d.createShellTask("1", `,"budget":{"usd":20}`)).Text("status"), "completed")
	large := d.createShellTask("1", `,"budget":{"usd":9.5}`)
	testkit.Equal(t, d.wait(d.createShellTask("1", `,"budget":{"usd":2}`)).Text("status"), "completed")
	testkit.Equal(t, d.call("events/list", `{"types":["task:blocked"]}`).Column("events", "subject"), []string{large})
}

func TestATaskThatOutgrowsItsShareGetsALargerOne(t *testing.T) {
	t.Parallel()
	d := open(t, `{"orchestrator":{"dailyBudget":16}}`, withRuntime(spending))
	testkit.Equal(t, d.wait(d.createShellTask("3", `,"maxAttempts":1`)).Column("attempts", "usage.usd"), []string{"2", "3"})
}

func TestAnAttemptThatIsCutOffDoesNotCostItsWholeBudget(t *testing.T) {
	t.Parallel()
	d := open(t, `{"orchestrator":{"stallTimeout":"100ms"}}`, withRuntime(func(ctx context.Context, job agents.Job) (agents.Result, error) {
		if job.Attempt == 1 {
			job.Report(agents.Progress{Usage: tasks.Usage{InputTokens: 100_000}})
			<-ctx.Done()
		}
		return agents.Result{Text: fmt.Sprint(job.MaxUSD)}, nil
	}))
	testkit.Equal(t, d.wait(d.create(`"budget":{"usd":50}`)).Text("output.text"), "48")
}

// counting is an agent that reports tokens and no cost, for as long as it is let.
func counting(ctx context.Context, job agents.Job) (result agents.Result, _ error) {
	for ctx.Err() == nil {
		result.Usage = result.Usage.Plus(tasks.Usage{InputTokens: 100_000, CachedTokens: 90_000, OutputTokens: 1000})
		job.Report(agents.Progress{Usage: result.Usage})
	}
	return result, ctx.Err()
}

func TestARuntimeThatReportsOnlyTokensIsStoppedAtItsDollars(t *testing.T) {
	t.Parallel()
	for prices, want := range map[string]string{
		`,"prices":{"input":2,"output":50}`:                   `{"inputTokens":400000,"cachedTokens":360000,"outputTokens":4000,"usd":1}`,
		`,"prices":{"input":3,"output":50,"cachedInput":0.5}`: `{"inputTokens":800000,"cachedTokens":720000,"outputTokens":8000,"usd":1}`,
		``: `{"inputTokens":300000,"cachedTokens":270000,"outputTokens":3000,"unknown":true}`, // 20,000 tokens' worth a request, at $20 a million
	} {
		d := open(t, `{"runtimes":{"own":{"maxConcurrent":1`+prices+`}}}`, withRuntime(counting))
		task := d.wait(d.create(`"budget":{"usd":1}`))
		testkit.Equal(t, task.Text("error.kind")+task.Text("usage"), "budget"+want)
	}
}

func TestAParentAndItsChildrenShareOneBudget(t *testing.T) {
	t.Parallel()
	d, next := withPuppets(t, `{}`, nil)
	spend := func(p puppet, usd float64) { p.job.Report(agents.Progress{Usage: tasks.Usage{USD: usd}}) }
	id := d.createShellTask("puppet", `,"budget":{"usd":4}`)
	parent := next()
	childID := parent.delegate("puppet child", `,"budget":{"usd":4}`)
	child := next()
	spend(parent, 2)
	spend(child, 1.5)
	testkit.Equal(t, d.task(childID).Column("attempts", "outcome"), []string{""})
	spend(child, 2) // half of its own, and the last of its parent's
	testkit.Equal(t, d.wait(childID).Text("error.kind"), "budget")
	spend(parent, 2.25)
	task := d.wait(id)
	testkit.Equal(t, task.Text("error.kind")+" "+task.Text("usage.usd"), "budget 4.25")

	id = d.createShellTask("puppet", `,"budget":{"usd":4}`)
	parent = next()
	parent.delegate("puppet child", `,"budget":{"usd":4}`)
	child = next()
	spend(child, 1)
	spend(parent, 3)
	d.awaitWaiting(id, "set aside for running attempts")
	spend(child, 1.25)
	task = d.wait(id)
	testkit.Equal(t, task.Text("error.kind")+" "+task.Text("usage.usd"), "budget 4.25")
}

func TestATaskThatWasStoppedByAnEstimateGoesOnIfItCostLess(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`, withRuntime(func(ctx context.Context, job agents.Job) (agents.Result, error) {
		job.Report(agents.Progress{Usage: tasks.Usage{InputTokens: 26_000}})
		return agents.Result{Usage: tasks.Usage{InputTokens: 26_000, USD: 0.1}}, ctx.Err()
	}))
	testkit.Equal(t, d.wait(d.create(`"budget":{"usd":0.5}`)).Column("attempts", "outcome"), []string{"interrupted", "completed"})
}

func TestABacklogsBudgetCanBeTakenAwayAndLeftoversAreNamed(t *testing.T) {
	t.Parallel()
	d := open(t, `{"runtimes":{"mute":{"command":"cat"}},"orchestrator":{"defaultRuntime":"mute","maxConcurrentAgents":1}}`)
	first := d.call("tasks/import", `{"path":"TODO.md","checklist":"- [ ] One\n- [ ] Two\n- [ ] Three","budget":{"usd":20}}`)
	testkit.Has(t, first.Text("warnings"), "reports no usage", "--budget none")
	d.awaitWaiting(first.Text("items.2.taskId"), "its backlog has a budget of $20")
	again := d.call("tasks/import", `{"path":"TODO.md","checklist":"- [ ] One\n- [x] Two\n- [ ] Three","noBudget":true}`)
	testkit.Has(t, again.Text("warnings"), `Two\" is no longer an unticked item`, "tasks cancel")
	testkit.Equal(t, d.wait(again.Text("items.1.taskId")).Text("status"), "completed")
}
