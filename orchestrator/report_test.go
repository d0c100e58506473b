package orchestrator_test

import (
	"context"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

func TestIdleIsAnnouncedOnceAllWorkHasEndedOrWaits(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`, withRuntime(asking))
	idle := func() []string { return d.call("events/list", `{"types":["system:idle"]}`).Column("events", "data") }
	testkit.Equal(t, d.call("system/report", `{}`).Text("items"), "[]")
	slow := d.create(`"command":%s`, waitForGate)
	asker := d.createShellTask("ask me", "")
	d.createShellTask("follow", `,"dependencies":[%s]`, asker)
	d.awaitQuestion(asker)
	testkit.Equal(t, d.call("system/report", `{}`).Column("items", "outcome"), []string{"running", "question", "waiting"})
	testkit.Equal(t, d.call("system/report", `{"since":%s}`, time.Now().Add(time.Hour)).Column("items", "taskId"), []string{slow})
	d.openGate()
	d.wait(slow)
	testkit.Eventually(t, "it is announced", func() bool { return len(idle()) > 0 })
	testkit.Equal(t, idle(), []string{`{"unfinished":2,"approvals":1}`})

	answeredAt := time.Now()
	d.call("tasks/answer", `{"taskId":%s,"text":"SQLite"}`, asker)
	testkit.Eventually(t, "it is announced again", func() bool { return len(idle()) > 1 })
	testkit.Equal(t, idle()[1:], []string{`{"unfinished":0,"approvals":0}`})
	testkit.Equal(t, d.call("system/report", `{}`).Text("totals.outcomes"), `{"completed":3}`)
	testkit.Equal(t, d.call("system/report", `{"since":%s}`, answeredAt).Column("items", "title"), []string{"ask me", "follow"})
}

func (d *daemon) awaitIdle() {
	d.t.Helper()
	testkit.Eventually(d.t, "idle is announced", func() bool { return d.call("events/list", `{"types":["system:idle"]}`).Text("count") != "0" })
}

func TestAnAgentThatWaitsForAYesIsIdle(t *testing.T) {
	t.Parallel()
	d := open(t, `{"runtimes":{"own":{"permissions":"ask"}}}`, withRuntime(func(ctx context.Context, job agents.Job) (agents.Result, error) {
		return agents.Result{}, job.Ask(ctx, "pay", params(`{}`))
	}))
	d.create(`"name":"n"`)
	d.awaitIdle()
	testkit.Equal(t, d.call("system/report", `{}`).Text("totals.outcomes"), `{"waiting":1}`)
}

func TestWorkThatWaitsBehindAConflictWithNoBudgetIsIdle(t *testing.T) {
	skipGitIfShort(t)
	t.Parallel()
	d, next := withPuppets(t, `{"orchestrator":{"verify":["true"],"dailyBudget":4.5}}`, nil)
	testkit.Commit(t, d.dir, "a.txt", "")
	var all []puppet
	for range 3 {
		d.createShellTask("puppet", `,"merge":true,"budget":{"usd":1.5}`)
		all = append(all, next())
	}
	d.reload(`{"orchestrator":{"verify":["true"],"dailyBudget":3}}`)
	for _, agent := range all {
		agent.job.Report(agents.Progress{Usage: tasks.Usage{USD: 1}})
		testkit.Write(t, agent.job.Dir, "a.txt", agent.job.TaskID)
		agent.finish <- nil
	}
	d.awaitIdle()
	testkit.Equal(t, d.call("system/report", `{}`).Text("totals.outcomes.merged"), "1")
}
