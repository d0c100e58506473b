package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
	"github.com/claudeflow/claude-flow/tasks/deliver"
)

const (
	// maxNewConversations is how often one attempt starts again because its conversation has grown too long.
	maxNewConversations = 3
	// maxRecap is how much of a transcript stands in for a conversation that cannot be resumed.
	maxRecap = 6000
)

// runAgent runs the task's agent, and puts its answer and the result of its runtime in the outcome.
// It runs it again for a message that it could not be given meanwhile, and if its conversation has grown too long.
func (a *Attempt) runAgent(ctx context.Context) error {
	defer timed(&a.outcome.Times.Work)()
	if a.Feedback != "" {
		logMessage(a.log, "feedback", a.Feedback)
	}
	for conversation, restarts := a.Agent.Conversation, 0; ; {
		result := a.runAgentOnce(ctx, conversation)
		tooLong := errors.Is(result.err, agents.ErrConversationTooLong)
		wasFresh := conversation == "" && result.answer.Usage == tasks.Usage{}
		if conversation, a.outcome.ConversationTooLong = cmp.Or(result.conversation, conversation), tooLong; tooLong {
			conversation = ""
		}
		if ctx.Err() != nil {
			return result.err
		}
		news := a.finalNews(ctx, result.err)
		switch {
		case news.Ending():
			return a.endForQuestion(news)
		case result.limit != nil:
			a.outcome.Kind, a.outcome.ResetAt, a.outcome.Limit = RateLimited, result.limit.Until, result.limit.Cause
			return result.err
		case tooLong && !wasFresh && restarts < maxNewConversations:
			restarts++
			fmt.Fprintln(a.log, "! the conversation has grown too long for the model, so a new one begins with a summary")
		case result.err != nil && !errors.Is(result.err, errNewMessage):
			return result.err
		case a.hasUnread(news.ChildAsks):
		case news.ChildAsks:
			return a.endForQuestion(news)
		default:
			return nil
		}
		if budget.Of(a.outcome.Usage).Reaches(a.Agent.Budget) {
			return errReservationSpent()
		}
	}
}

func errReservationSpent() *tasks.Error {
	return &tasks.Error{Kind: tasks.KindBudget, Message: "it spent all that was set aside for the attempt"}
}

// runAgentOnce gives the agent its prompt, with all the messages so far.
func (a *Attempt) runAgentOnce(ctx context.Context, conversation string) agentResult {
	job := agents.Job{
		TaskID: a.Task.ID, SystemPrompt: a.Agent.SystemPrompt, Prompt: a.prompt(conversation != ""), Model: a.Agent.Model, Conversation: conversation,
		MaxUSD: a.Agent.Budget.Minus(budget.Of(a.outcome.Usage)).USD, Question: a.askQuestion,
	}
	for a.Heard < len(a.Task.Messages) {
		a.markRead()
	}
	result := a.callAgent(ctx, a.Agent, job)
	if result.conversation != "" {
		a.Recap = text.Tail(a.Recap+a.secrets.Mask(result.transcript), maxRecap)
		a.outcome.Recap = a.Recap
	}
	a.outcome.Heard = a.Heard
	a.outcome.Output = &tasks.Output{Text: text.Head(result.answer.Text, 2*maxOutput), StatusCode: result.answer.StatusCode}
	a.outcome.Runtime, a.outcome.Author = RuntimeRan, deliver.Author{Runtime: a.Agent.Runtime, Model: text.Head(cmp.Or(result.answer.Model, a.Agent.Model), 200)}
	if failure := classify(ctx, result.err); failure != nil && !result.refused && !errors.Is(result.err, agents.ErrConversationTooLong) {
		switch failure.Kind {
		case tasks.KindRuntime, tasks.KindExit, tasks.KindStalled:
			a.outcome.Runtime = RuntimeFailed
		}
	}
	return result
}

// agentResult is how the task's agent, or its reviewer, ended.
type agentResult struct {
	answer agents.Result
	err    error
	// conversation is the last that it reported, and transcript has both ends of what it wrote.
	conversation, transcript string
	// refused says that the provider took no request, so that no reported usage means no cost. limit is set unless that was for the login.
	refused bool
	limit   *agents.LimitError
}

// callAgent runs an agent under a monitor, and adds its usage to the outcome's. It completes the job.
func (a *Attempt) callAgent(ctx context.Context, agent *Agent, job agents.Job) (r agentResult) {
	agentCtx, stop := context.WithCancelCause(ctx)
	m := &monitor{attempt: a, agent: agent, spentBefore: a.outcome.Usage, stop: stop, lastActive: time.Now(), transcript: text.NewBuffer(3 * maxRecap)}
	var watching sync.WaitGroup
	awaitMonitor := after(agentCtx, agent.StallTimeout, func() { m.stopIfStalled(agentCtx) })
	if agent == a.Agent {
		var listener atomic.Pointer[deliverFunc]
		job.Listen = func(deliver deliverFunc) { listener.Store(&deliver) }
		watching.Go(func() { a.relayMessages(agentCtx, &listener, stop) })
	}
	r.answer, r.err = a.callRuntime(agentCtx, m, job)
	stopCause := context.Cause(agentCtx)
	stop(nil)
	proc.End(ctx) // an embedder's runtime may start processes without package proc
	awaitMonitor()
	watching.Wait()
	a.learnMessageSecrets()

	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		r.answer.StatusCode = proc.TimeoutStatus
	}
	switch {
	case stopCause != nil && (r.err != nil || classify(ctx, stopCause).Kind != tasks.KindBudget): // finished work is kept, whatever it cost
		r.err = stopCause
	case r.err != nil:
		r.limit, _ = errors.AsType[*agents.LimitError](r.err)
		r.refused = r.limit != nil || classify(ctx, r.err).Kind == tasks.KindAuth
	case r.answer.StatusCode != 0:
		r.err = &tasks.Error{Kind: tasks.KindExit, Message: fmt.Sprintf("the agent ended with status %d", r.answer.StatusCode)}
	}
	_, reported := m.state()
	r.conversation, r.transcript = reported.Conversation, m.transcript.String()
	usage := WithCost(cmp.Or(r.answer.Usage, reported.Usage), agent.Prices)
	if usage.USD == 0 && (!r.refused && !r.answer.Metered || usage != tasks.Usage{}) {
		usage.Unknown = true
	}
	a.outcome.Usage = a.outcome.Usage.Plus(usage)
	return r
}

func (a *Attempt) callRuntime(ctx context.Context, m *monitor, job agents.Job) (answer agents.Result, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("the runtime panicked: %v", r)
		}
	}()
	job.Attempt, job.Dir, job.TempDir, job.Env = a.Number, a.dir, a.tempDir, a.agentEnviron()
	job.URL, job.Token, job.Log, job.Report = a.daemonURL, a.Token, m, m.report
	if m.agent.NeedsApproval {
		job.Ask = a.askPerson
	}
	return a.runner.Driver(m.agent.Runtime, a.AgentEnv, a.TaskEnv).Run(ctx, job)
}
