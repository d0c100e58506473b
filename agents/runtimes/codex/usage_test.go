package codex_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/runtimetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

// runWithBudget cancels the attempt inside Report once it has used so many input tokens, as the daemon does.
func runWithBudget(t *testing.T, r *runtimetest.Rig, tokens int64) runtimetest.Attempt {
	t.Helper()
	codex := r.Set().Driver(r.Name)
	return r.StartOn(t.Context(), agents.RuntimeFunc(func(ctx context.Context, job agents.Job) (agents.Result, error) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		report := job.Report
		job.Report = func(p agents.Progress) {
			if report(p); p.Usage.InputTokens >= tokens {
				cancel(errors.New("over budget"))
			}
		}
		return codex.Run(ctx, job)
	}))()
}

func TestStopsAtItsBudgetButKeepsALastAnswer(t *testing.T) {
	t.Parallel()
	shell := testkit.Reply{Shell: "true", CachedTokens: 60}
	r := newRig(t, testkit.InOrder(shell, shell, shell, testkit.Reply{Hold: make(chan struct{})}))
	a := runWithBudget(t, r, 250)
	testkit.Fails(t, a.Err, "over budget")
	requests, counted := int64(len(r.Model.Requests(""))), a.Usage.InputTokens/100
	if requests > 4 || counted < max(3, requests-1) || counted > requests { // the last may have been cut off
		t.Errorf("it made %d requests, and counted %d", requests, counted)
	}
	testkit.Equal(t, a.Usage, tasks.Usage{InputTokens: 100 * counted, CachedTokens: 60 * counted, OutputTokens: 10 * counted})
	testkit.Equal(t, a.Reported.Usage.CachedTokens >= 180, true)

	r.Model.On("", testkit.InOrder(testkit.Reply{Shell: "true"}, runtimetest.Done))
	a = runWithBudget(t, r, 150)
	testkit.OK(t, a.Err)
	testkit.Equal(t, a.Text, runtimetest.Done.Text)
	testkit.Equal(t, [2]tasks.Usage{a.Reported.Usage, a.Usage}, [2]tasks.Usage{usageOf(1), usageOf(2)})
}

func TestCountsSubagentsAndDoesNotTakeTheirAnswer(t *testing.T) {
	t.Parallel()
	agentID := regexp.MustCompile(`"agent_id":("[^"]+")`)
	r := newRig(t, func(turn testkit.Turn) testkit.Reply {
		switch {
		case turn.Last == "Fetch the oil.":
			return testkit.InOrder(testkit.Reply{Shell: "true", InputTokens: 1000}, testkit.Reply{Text: "Here is the oil.", InputTokens: 1000})(turn)
		case strings.Contains(turn.Last, "subagent_notification") || len(turn.Results) > 1:
			return runtimetest.Done
		case len(turn.Results) == 0:
			return testkit.Reply{Tool: "multi_agent_v1__spawn_agent", Input: testkit.JSON(`{"message":"Fetch the oil.","fork_context":true}`)}
		}
		return testkit.Reply{Tool: "multi_agent_v1__wait_agent", Input: []byte(`{"targets":[` + agentID.FindStringSubmatch(turn.Results[0])[1] + `]}`)}
	})
	for range 2 { // the second resumes the first
		before := len(r.Model.Requests(""))
		a := r.MustRun()
		own := int64(len(r.Model.Requests("")) - before - 2)
		subagents := tasks.Usage{InputTokens: 2000, OutputTokens: 20}
		testkit.Equal(t, a.Text, runtimetest.Done.Text)
		testkit.Equal(t, [2]tasks.Usage{a.Reported.Usage, a.Usage}, [2]tasks.Usage{subagents.Plus(usageOf(own - 1)), subagents.Plus(usageOf(own))})
		testkit.Equal(t, a.Metered, true)
		testkit.Has(t, a.Log, "> spawnAgent Fetch the oil.", "< Here is the oil.")
	}
}

func TestAFailureBeforeTheFirstAnswerCostsNothingAndSaysWhy(t *testing.T) {
	t.Parallel()
	outage := func(words string) func(*testing.T, runtimetest.Attempt) {
		return func(t *testing.T, a runtimetest.Attempt) {
			testkit.Equal(t, runtimetest.LimitOf(t, a).Cause, agents.Outage)
			testkit.Fails(t, a.Err, words)
		}
	}
	for name, c := range map[string]struct {
		reply testkit.Reply
		args  []string
		check func(*testing.T, runtimetest.Attempt)
	}{
		"overloaded":  {reply: testkit.Reply{Status: 529}, check: outage("scripted failure")},
		"unreachable": {args: []string{"-c", fmt.Sprintf(`model_providers.scripted.base_url="http://127.0.0.1:%d"`, testkit.FreePort(t))}, check: outage("Connection failed")},
		"no credit": {reply: testkit.Reply{Status: 429, Failure: testkit.NoCredit}, check: func(t *testing.T, a runtimetest.Attempt) {
			testkit.Equal(t, runtimetest.LimitOf(t, a).Cause, agents.NoCredit)
		}},
		"too long": {reply: testkit.Reply{Status: 400, Failure: testkit.PromptTooLong}, check: func(t *testing.T, a runtimetest.Attempt) {
			testkit.Equal(t, errors.Is(a.Err, agents.ErrConversationTooLong), true)
		}},
		"cannot start": {args: []string{"--no-such-flag"}, check: func(t *testing.T, a runtimetest.Attempt) {
			testkit.Fails(t, a.Err, "gave no result, and ended with status 2")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, testkit.InOrder(c.reply))
			r.Settings.Args = c.args
			a := r.Run()
			c.check(t, a)
			testkit.Equal(t, a.Usage, tasks.Usage{})
			testkit.Equal(t, a.Metered, true)
		})
	}
}

func TestARunWithNoRequestIsNoSuccess(t *testing.T) {
	t.Parallel()
	r := newRig(t, testkit.InOrder(runtimetest.Done))
	testkit.Write(t, r.Settings.Env["CODEX_HOME"], "hooks.json", `{"hooks":{"UserPromptSubmit":[{"hooks":[{"type":"command","command":"echo no >&2; exit 2"}]}]}}`)
	r.Settings.Args = []string{"--dangerously-bypass-hook-trust"}
	a := r.Run()
	testkit.Fails(t, a.Err, "no answer from the model")
	testkit.Equal(t, len(r.Model.Requests("")), 0)
	testkit.Equal(t, a.Metered, true)
}
