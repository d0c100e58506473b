package orchestrator_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

func (d *daemon) transcript(id string, attempt int) string {
	d.t.Helper()
	return d.call("tasks/logs", `{"taskId":%s,"attempt":%s}`, id, attempt).Text("text")
}

func (d *daemon) awaitQuestion(id string) (task value) {
	d.t.Helper()
	testkit.Eventually(d.t, id+" asks", func() bool { task = d.task(id); return task.Text("question") != "" })
	return task
}

// asking is an agent that asks with its runtime's own tool until it has an answer, and then gives its prompt as its own.
func asking(ctx context.Context, job agents.Job) (agents.Result, error) {
	if !strings.HasPrefix(job.Prompt, "ask") || strings.Contains(job.Prompt, "The answer, from") {
		return agents.Result{Text: job.Conversation + job.Prompt}, nil
	}
	job.Report(agents.Progress{Conversation: "first talk"})
	return agents.Result{Text: "I guess Postgres."}, job.Question(ctx, tasks.Question{Text: "Which database?", Options: []string{"Postgres", "SQLite"}})
}

func TestAQuestionWaitsAcrossARestartAndCostsNoAttempt(t *testing.T) {
	t.Parallel()
	d := open(t, `{"orchestrator":{"maxConcurrentAgents":1}}`, withRuntime(asking))
	id := d.createShellTask("ask", `,"maxAttempts":1,"verify":["echo ran >> checks"],"budget":{"usd":5}`)
	dependent := d.createShellTask("next", `,"dependencies":[%s]`, id)
	task := d.awaitQuestion(id)
	testkit.Equal(t, task.Text("status")+task.Text("question"), `pending{"text":"Which database?","options":["Postgres","SQLite"]}`)
	testkit.Equal(t, d.wait(d.createShellTask("other", "")).Text("status"), "completed") // in the only place
	testkit.OK(t, d.Close(t.Context()))

	d = reopen(t, d.dir, withRuntime(asking))
	item := d.call("system/status", `{}`).At("attention.0")
	testkit.Equal(t, item.Text("kind")+" "+item.Text("reason")+" "+item.Text("options.1"), "question Which database? SQLite")
	testkit.Equal(t, d.call("events/list", `{"types":["task:asked"]}`).Column("events", "data.message"), []string{"Which database? (Postgres / SQLite)"})
	testkit.Equal(t, d.task(dependent).Text("held.taskId"), id)
	testkit.Has(t, d.mustFail("invalid", "approvals/decide", `{"approvalId":%s,"allow":true}`, item.Text("approvalId")), "tasks answer")
	testkit.Has(t, d.mustFail("conflict", "tasks/retry", `{"taskId":%s}`, id), "tasks answer")
	d.mustFail("conflict", "tasks/answer", `{"taskId":%s,"text":"no"}`, dependent)
	d.mustFail("invalid", "tasks/answer", `{"taskId":%s,"text":" "}`, id)
	d.call("tasks/tell", `{"taskId":%s,"text":"Mind the licence."}`, id)
	testkit.Equal(t, d.task(id).Text("status"), "pending")

	d.call("tasks/answer", `{"taskId":%s,"text":"SQLite, please"}`, id)
	task = d.wait(id)
	testkit.Equal(t, task.Text("verified")+" "+d.read("checks"), "true ran\n")
	testkit.Equal(t, task.Column("attempts", "outcome"), []string{"interrupted", "completed"})
	testkit.Has(t, task.Text("output.text"), "first talk", "You asked: Which database?", "Mind the licence.", "The answer, from the user: SQLite, please", "tasksGiveUp")
	testkit.Has(t, d.transcript(id, 1), "* question: Which database?")
	testkit.Has(t, d.transcript(id, 2), "* message from", "Mind the licence.", "* answer from", "SQLite, please")
	testkit.Equal(t, d.wait(dependent).Text("status")+d.call("system/status", `{}`).Text("attention"), "completed[]")
	d.mustFail("conflict", "tasks/answer", `{"taskId":%s,"text":"again"}`, id)
}

func TestAQuestionMayBeRefusedOrCancelledAndAskedAgain(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`, withRuntime(asking))
	id := d.createShellTask("ask", "")
	d.judge(d.awaitQuestion(id), false)
	testkit.Equal(t, d.wait(id).Text("error.kind")+d.task(id).Text("question"), "denied")
	d.call("tasks/retry", `{"taskId":%s,"feedback":"Ask again."}`, id)
	d.awaitQuestion(id)
	testkit.Has(t, d.transcript(id, 2), "* feedback: Ask again.")
	d.call("tasks/cancel", `{"taskId":%s}`, id)
	testkit.Equal(t, d.call("system/status", `{}`).Text("approvals"), "0")
}

func TestAnAgentThatGivesUpIsNotRetried(t *testing.T) {
	t.Parallel()
	d, next := withPuppets(t, `{}`, nil)
	id := d.createShellTask("puppet", `,"verify":["true"],"env":{"DB_PASSWORD":"hunter2hunter2"}`)
	agent := next()
	agent.ask("tasks/giveUp", `{"reason":"hunter2hunter2 opens nothing"}`)
	agent.finish <- nil
	task := d.wait(id)
	testkit.Equal(t, task.Text("error.kind")+" "+task.Text("verified")+" "+task.Text("checks"), "gaveUp false []")
	testkit.Equal(t, len(task.At("attempts").List()), 1)
	item := d.call("system/status", `{}`).At("attention.0")
	testkit.Has(t, item.Text("kind")+" "+item.Text("reason"), "gaveUp its agent gave up:", "opens nothing")
	testkit.Lacks(t, task.Text("error")+d.transcript(id, 1), "hunter2")
	testkit.Has(t, d.mustFail("conflict", "tasks/tell", `{"taskId":%s,"text":"try"}`, id), "tasks retry")
}

func TestOnlyAnAgentAtWorkCanAsk(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	testkit.Has(t, d.mustFail("conflict", "tasks/ask", `{"question":"Me?"}`), "agent of a running task")
	url, _ := d.privateAddress()
	testkit.Has(t, rpc(t, url, "tasks/giveUp", `{"reason":"a command"}`, bearer(d.attemptToken())...).Text("error.message"), "not a command")

	d.call("agents/spawn", `{"type":"t","name":"W","runtime":"external"}`)
	id := d.create(`"assignToAgent":"W","maxAttempts":1`)
	d.call("tasks/ask", `{"question":"Which?","leaseToken":%s}`, d.call("tasks/claim", `{"agentId":"W"}`).Text("leaseToken"))
	d.call("tasks/retry", `{"taskId":%s,"feedback":"That one."}`, id)
	claim := d.call("tasks/claim", `{"agentId":"W"}`)
	testkit.Equal(t, claim.Column("task.messages", "text"), []string{"Which?", "That one."})
	d.call("tasks/tell", `{"taskId":%s,"text":"And this."}`, id)
	d.call("tasks/complete", `{"taskId":%s,"leaseToken":%s}`, id, claim.Text("leaseToken"))
	claim = d.call("tasks/claim", `{"agentId":"W","wait":"30s"}`)
	testkit.Equal(t, d.call("tasks/complete", `{"taskId":%s,"leaseToken":%s}`, id, claim.Text("leaseToken")).Text("task.status"), "completed")
}

func TestAChildAsksItsParentFirst(t *testing.T) {
	t.Parallel()
	d, next := withPuppets(t, `{}`, asking)
	id := d.createShellTask("puppet", `,"maxAttempts":1`)
	parent := next()
	first := parent.delegate("ask one", "")
	behind := parent.delegate("then", `,"dependencies":[%s]`, first)
	testkit.Equal(t, parent.ask("tasks/wait", `{"taskId":%s}`, behind).Text("result.task.held.question.text"), "Which database?")
	testkit.Equal(t, d.call("system/status", `{}`).Text("attention"), "[]")
	parent.ask("tasks/answer", `{"taskId":%s,"text":"Postgres"}`, first)
	testkit.Has(t, d.wait(first).Text("output.text"), "The answer, from the task "+id+": Postgres")

	d.wait(behind)
	second := parent.delegate("ask two", "")
	d.awaitQuestion(second)
	parent.finish <- nil // without having seen the question, so it runs again with that
	parent = next()
	testkit.Has(t, parent.job.Prompt, second+") asks: Which database?", "do not create them again", second+" (pending)")
	parent.finish <- nil
	testkit.Has(t, d.awaitQuestion(id).Text("question.text"), "ask two", "Which database?")
	testkit.Equal(t, d.call("system/status", `{}`).Column("attention", "taskId"), []string{id})
	d.call("tasks/answer", `{"taskId":%s,"text":"SQLite"}`, second)
	testkit.Has(t, d.wait(second).Text("output.text"), "The answer, from the user: SQLite")
	next().finish <- nil
	testkit.Equal(t, d.wait(id).Text("status"), "completed")
}

func TestAMessageInterruptsARuntimeThatDoesNotListen(t *testing.T) {
	t.Parallel()
	d, next := withPuppets(t, `{}`, nil)
	gate := d.create(`"command":%s`, waitForGate)
	id := d.createShellTask("puppet", `,"maxAttempts":1,"dependencies":[%s],"verify":["echo checking; until [ -e done ]; do sleep 0.1; done"]`, gate)
	testkit.Has(t, d.mustFail("conflict", "tasks/tell", `{"taskId":%s,"text":"x"}`, gate), "has no agent")
	d.call("tasks/tell", `{"taskId":%s,"text":"While it waits."}`, id)
	d.openGate()
	agent := next()
	testkit.Has(t, agent.job.Prompt, "While it waits.")
	agent.job.Report(agents.Progress{Conversation: "talk"})

	d.call("tasks/tell", `{"taskId":%s,"text":"While it works."}`, id)
	agent = next()
	testkit.Equal(t, fmt.Sprint(agent.job.Attempt, agent.job.Conversation), "1talk")
	testkit.Has(t, agent.job.Prompt, "While it waits.", "## New messages", "While it works.")
	agent.finish <- nil

	testkit.Eventually(t, "its check runs", func() bool { return strings.Contains(d.transcript(id, 1), "checking") })
	d.call("tasks/tell", `{"taskId":%s,"text":"While it is checked."}`, id)
	testkit.Write(t, d.dir, "done", "")
	agent = next()
	testkit.Has(t, agent.job.Prompt, "While it is checked.")
	agent.finish <- nil
	testkit.Equal(t, d.wait(id).Text("verified"), "true")
	testkit.Equal(t, strings.Count(d.transcript(id, 1)+d.transcript(id, 2), "* message from"), 3)
}

func TestARuntimeThatListensGoesOnUnlessAMessageComesTooLate(t *testing.T) {
	t.Parallel()
	heard := make(chan string, 10)
	d := open(t, `{}`, withRuntime(func(ctx context.Context, job agents.Job) (agents.Result, error) {
		if strings.Contains(job.Prompt, "late") {
			return agents.Result{Text: "ran again"}, nil
		}
		ended := make(chan struct{})
		job.Listen(func(_ context.Context, text string) error {
			if heard <- text; strings.Contains(text, "late") {
				close(ended)
				return errors.New("the turn has ended")
			}
			return nil
		})
		heard <- "listening"
		select {
		case <-ended:
		case <-ctx.Done():
		}
		return agents.Result{}, ctx.Err()
	}))
	id := d.createShellTask("work", `,"maxAttempts":1`)
	<-heard
	d.call("tasks/tell", `{"taskId":%s,"text":"in time"}`, id)
	testkit.Equal(t, <-heard, "A message from the user: in time")
	d.call("tasks/tell", `{"taskId":%s,"text":"too late"}`, id)
	task := d.wait(id)
	testkit.Equal(t, task.Text("output.text")+" "+strings.Join(task.Column("attempts", "outcome"), ","), "ran again completed")
}

func TestOnlyAPersonMayRedirectWhatAPersonApproved(t *testing.T) {
	skipGitIfShort(t)
	t.Parallel()
	d, next := withPuppets(t, `{}`, asking)
	testkit.Commit(t, d.dir, "a.txt", "")
	approve := func() { d.call("approvals/decide", `{"approvalId":%s,"allow":true}`, d.awaitApproval().Text("id")) }
	refused := func(method, field, id string) {
		t.Helper()
		testkit.Has(t, rpc(t, d.URL(), method, string(params(`{"taskId":%s,%s:"x"}`, id, field))).Text("error.message"), "approvals.decide")
	}
	id := d.createShellTask("puppet", `,"approval":true,"tries":["",""]`)
	refused("tasks/tell", "text", id)
	approve()
	try, _ := next(), next()
	try.finish <- nil
	refused("tasks/retry", "feedback", d.wait(try.job.TaskID).Text("id"))
	d.call("tasks/cancel", `{"taskId":%s}`, id)

	id = d.createShellTask("puppet", "")
	parent := next()
	child := parent.delegate("ask", `,"approval":true`)
	approve()
	d.awaitQuestion(child)
	parent.finish <- nil
	d.awaitQuestion(id)
	testkit.Equal(t, d.call("system/status", `{}`).Text("approvals"), "1")
	refused("tasks/answer", "text", id)
	d.call("tasks/answer", `{"taskId":%s,"text":"SQLite"}`, id)
	testkit.Has(t, d.wait(child).Text("output.text"), "from the user: SQLite")
}

func TestAQuestionStaysInTheInboxWhileADependencyIsDoneAgain(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`, withRuntime(asking))
	dependency := d.create(`"command":"false","allowFailure":true`)
	id := d.createShellTask("ask", `,"approval":true,"dependencies":[%s]`, dependency)
	d.call("approvals/decide", `{"approvalId":%s,"allow":true}`, d.awaitApproval().Text("id"))
	d.awaitQuestion(id)
	d.call("tasks/retry", `{"taskId":%s}`, dependency)
	d.wait(dependency)
	testkit.Equal(t, d.call("system/status", `{}`).Column("attention", "kind"), []string{"question"})
}

func TestAMessageBuysNoAttemptsForATaskThatFailsBeforeItsAgentStarts(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{}`)
	d.git("branch", "feature")
	gate := d.create(`"command":%s`, waitForGate)
	id := d.createShellTask("true", `,"maxAttempts":1,"base":"feature","dependencies":[%s]`, gate)
	d.call("tasks/tell", `{"taskId":%s,"text":"hello"}`, id)
	d.git("branch", "-D", "feature")
	d.openGate()
	testkit.Equal(t, d.wait(id).Column("attempts", "outcome"), []string{"failed"})
}

func TestAConversationThatIsTooLongIsReplacedByASummary(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`, withRuntime(func(_ context.Context, job agents.Job) (agents.Result, error) {
		tooLong := fmt.Errorf("it failed: %w", agents.ErrConversationTooLong)
		switch {
		case strings.HasPrefix(job.Prompt, "huge"):
			job.Report(agents.Progress{Conversation: "empty"})
			return agents.Result{Text: job.Conversation, Metered: true}, tooLong
		case job.Attempt == 1:
			job.Report(agents.Progress{Conversation: "long"})
			fmt.Fprintln(job.Log, "The parser is done, and the printer is next.")
			return agents.Result{}, errors.New("it crashed")
		case job.Conversation != "":
			return agents.Result{}, tooLong
		}
		return agents.Result{Text: job.Prompt}, nil
	}))
	task := d.wait(d.createShellTask("work", `,"maxAttempts":2`))
	testkit.Has(t, task.Text("status")+task.Text("output.text"), "completed", "Summary of the earlier conversation", "the printer is next")

	task = d.wait(d.createShellTask("huge", `,"maxAttempts":2`))
	testkit.Equal(t, task.Text("status")+task.Text("output.text")+task.Text("usage"), "failed")
}

func TestAnAgentThatGoesOnAfterItHasAskedIsStopped(t *testing.T) {
	t.Parallel()
	d := open(t, `{"orchestrator":{"stallTimeout":"200ms"}}`, withRuntime(func(ctx context.Context, job agents.Job) (agents.Result, error) {
		testkit.OK(t, job.Question(t.Context(), tasks.Question{Text: "Which?"}))
		testkit.OK(t, job.Question(t.Context(), tasks.Question{Text: "And why?", Options: []string{"a", " ", "b"}}))
		for ctx.Err() == nil {
			job.Report(agents.Progress{})
			runtime.Gosched()
		}
		return agents.Result{}, ctx.Err()
	}))
	testkit.Equal(t, d.awaitQuestion(d.create(`"name":"n"`)).Text("question.text"), "Which?\nAnd why? (a / b)")
}
