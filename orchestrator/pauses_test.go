package orchestrator_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator"
	"github.com/claudeflow/claude-flow/tasks"
)

// failing returns an agent that fails with whatever is stored in the pointer, and counts its calls.
func failing(failure *atomic.Pointer[error], calls *atomic.Int32) agents.RuntimeFunc {
	return func(context.Context, agents.Job) (agents.Result, error) {
		calls.Add(1)
		return agents.Result{}, *failure.Load()
	}
}

func TestARuntimeThatCannotWorkIsPaused(t *testing.T) {
	t.Parallel()
	const settings = `{"mcp":{"loadBalancer":{"circuitBreakerThreshold":3}}}`
	for name, c := range map[string]struct {
		failure error
		calls   int32
		says    string
	}{
		"limit":   {&agents.LimitError{Message: "no more"}, 1, "usage limit"},
		"outage":  {&agents.LimitError{Message: "529 overloaded", Cause: agents.Outage}, 1, "overloaded or out of reach (529 overloaded)"},
		"credit":  {&agents.LimitError{Message: "balance too low", Cause: agents.NoCredit}, 1, "no credit left"},
		"login":   {&tasks.Error{Kind: tasks.KindAuth, Message: "who?"}, 1, "log in again"},
		"breaker": {errors.New("it crashed"), 3, `failed 3 times in a row, last with "it crashed"`},
	} {
		t.Run(name, func(t *testing.T) {
			var failure atomic.Pointer[error]
			var calls atomic.Int32
			failure.Store(&c.failure)
			d := open(t, settings, withRuntime(failing(&failure, &calls)))
			d.call("agents/spawn", `{"type":"t","name":"A","maxConcurrentTasks":1}`)
			gate := d.create(`"command":%s`, waitForGate)
			first, second := d.create(`"dependencies":[%s],"priority":9`, gate), d.create(`"dependencies":[%s],"maxAttempts":9`, gate)
			d.openGate()
			d.awaitWaiting(second, c.says)
			testkit.Equal(t, calls.Load(), c.calls)
			status := d.call("system/status", `{}`)
			testkit.Equal(t, status.Text("attention.0.kind")+status.Text("agents.paused"), "paused1")
			testkit.Has(t, status.Text("attention.0.reason"), "own is paused until", c.says)
			testkit.Has(t, d.call("agents/info", `{"agentId":"A"}`).String(), `"status":"paused"`, "pausedUntil")

			failure.Store(new(error))
			d.call("tasks/cancel", `{"taskId":%s}`, first)
			d.call("tasks/retry", `{"taskId":%s}`, first)
			testkit.Equal(t, d.wait(first).Text("status")+d.wait(second).Text("status"), "completedcompleted")
		})
	}
}

func TestAResetTimeOutlivesARestartWhileOtherRuntimesGoOn(t *testing.T) {
	t.Parallel()
	var failure atomic.Pointer[error]
	var calls atomic.Int32
	failure.Store(new(error(&agents.LimitError{Message: "no more", Until: time.Now().Add(time.Hour)})))
	d := open(t, `{"runtimes":{"other":{"kind":"command","command":"cat"}}}`, withRuntime(failing(&failure, &calls)))
	id := d.create(`"runtime":"own","maxAttempts":1`)
	d.awaitWaiting(id, "go on by themselves at the reset")
	testkit.OK(t, d.Close(t.Context()))

	d = reopen(t, d.dir, withRuntime(failing(&failure, &calls)))
	testkit.Equal(t, d.wait(d.create(`"runtime":"other"`)).Text("status"), "completed")
	testkit.Equal(t, d.task(id).Column("attempts", "outcome"), []string{"interrupted"})
	testkit.Equal(t, calls.Load(), 1)
}

func TestASilentAgentIsEndedAndRetried(t *testing.T) {
	t.Parallel()
	d := open(t, `{"orchestrator":{"stallTimeout":"2s"}}`, withRuntime(func(ctx context.Context, job agents.Job) (agents.Result, error) {
		if job.Attempt == 1 {
			job.Report(agents.Progress{Conversation: "c1"})
			<-ctx.Done()
		}
		return agents.Result{Text: job.Conversation}, nil
	}))
	task := d.wait(d.create(`"name":"n"`))
	testkit.Equal(t, task.Column("attempts", "error.kind"), []string{"stalled", ""})
	testkit.Equal(t, task.Text("output.text"), "c1")
}

func TestAFallbackGoesOnWithTheBranchWhileARuntimeIsAtItsLimit(t *testing.T) {
	skipGitIfShort(t)
	t.Parallel()
	const settings = `{"runtimes":{"own":{"fallback":"missing"},"missing":{"command":"/nowhere","fallback":"spare"},
		"spare":{"command":"sh","args":["-c","cp half whole; echo model=$CLAUDE_FLOW_MODEL; cat"],"fallback":"own"}}}`
	d := open(t, settings, withRuntime(func(_ context.Context, job agents.Job) (agents.Result, error) {
		job.Report(agents.Progress{Conversation: "talk"})
		testkit.Write(t, job.Dir, "half", "begun")
		testkit.Write(t, job.Dir, "notes", "")
		_, _ = job.Log.Write([]byte("Half is done.\n"))
		return agents.Result{}, &agents.LimitError{Message: "no more", Until: time.Now().Add(time.Hour)}
	}))
	testkit.Commit(t, d.dir, "a.txt", "")
	d.call("agents/spawn", `{"type":"t","name":"A","model":"large"}`)
	task := d.wait(d.create(`"assignToAgent":"A","maxAttempts":1,"merge":true,"verify":["test -s whole"],"budget":{"usd":1}`))
	testkit.Equal(t, standing(task)+" "+d.read("whole"), "completed true true begun")
	testkit.Equal(t, task.Column("attempts", "runtime"), []string{"own", "spare"})
	testkit.Has(t, task.Text("output.text"), "model=\n", "Half is done.")
	testkit.Has(t, d.call("system/status", `{}`).Text("attention.0.reason"), "own is paused", "with spare meanwhile")
	testkit.Has(t, d.call("config/validate", `{"config":{"runtimes":{"claude":{"fallback":"codx"}}}}`).String(), "runtimes.claude.fallback must be one of")
}

func TestAFallbackAndItsChildrenAskIfTheFirstRuntimeHadTo(t *testing.T) {
	t.Parallel()
	started := make(chan agents.Job, 2)
	d := open(t, `{"runtimes":{"own":{"permissions":"ask","fallback":"spare"}}}`, withRuntime(func(context.Context, agents.Job) (agents.Result, error) {
		return agents.Result{}, &agents.LimitError{Message: "no more"}
	}), func(o *orchestrator.Options) {
		o.Runtimes["spare"] = agents.RuntimeFunc(func(ctx context.Context, job agents.Job) (agents.Result, error) {
			started <- job
			<-ctx.Done()
			return agents.Result{}, ctx.Err()
		})
	})
	d.create(`"name":"n"`)
	parent := puppet{daemon: d, job: <-started}
	parent.delegate("child", "")
	testkit.Equal(t, []bool{parent.job.Ask != nil, (<-started).Ask != nil}, []bool{true, true})
}
