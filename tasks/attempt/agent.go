package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
	"github.com/claudeflow/claude-flow/tasks/deliver"
)

// runAgent runs the task's agent, and puts its answer and the result of its runtime in the outcome.
func (a *Attempt) runAgent(ctx context.Context) error {
	defer timed(&a.outcome.Times.Work)()
	result := a.callAgent(ctx, a.Agent, agents.Job{
		TaskID: a.Task.ID, SystemPrompt: a.Agent.SystemPrompt, Prompt: a.prompt(), Model: a.Agent.Model, Conversation: a.Agent.Conversation, MaxUSD: a.Agent.Budget.USD,
	})
	if result.limit != nil {
		a.outcome.Kind, a.outcome.ResetAt = RateLimited, result.limit.Until
	}
	a.outcome.Output = &tasks.Output{Text: text.Head(result.answer.Text, 2*maxOutput), StatusCode: result.answer.StatusCode}
	a.outcome.Runtime, a.outcome.Author = RuntimeRan, deliver.Author{Runtime: a.Agent.Runtime, Model: text.Head(cmp.Or(result.answer.Model, a.Agent.Model), 200)}
	if failure := classify(ctx, result.err); failure != nil && !result.refused {
		switch failure.Kind {
		case tasks.KindRuntime, tasks.KindExit, tasks.KindStalled:
			a.outcome.Runtime = RuntimeFailed
		}
	}
	return result.err
}

// agentResult is how the task's agent, or its reviewer, ended.
type agentResult struct {
	answer agents.Result
	err    error
	// refused says that the provider took no request, so that no reported usage means no cost. limit is set if that was for its usage limit.
	refused bool
	limit   *agents.LimitError
}

// callAgent runs an agent under a monitor, and adds its usage to the outcome's. It completes the job.
func (a *Attempt) callAgent(ctx context.Context, agent *Agent, job agents.Job) (r agentResult) {
	agentCtx, stop := context.WithCancelCause(ctx)
	m := &monitor{attempt: a, agent: agent, spentBefore: a.outcome.Usage, stop: stop, lastActive: time.Now()}
	var watching sync.WaitGroup
	watching.Go(func() { m.stopIfStalled(agentCtx) })
	r.answer, r.err = a.callRuntime(agentCtx, m, job)
	stopCause := context.Cause(agentCtx)
	stop(nil)
	watching.Wait()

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
	usage := WithCost(cmp.Or(r.answer.Usage, reported), agent.Prices)
	if usage.USD == 0 && (!r.refused || usage != tasks.Usage{}) {
		usage.Unknown = true
	}
	a.outcome.Usage = a.outcome.Usage.Plus(usage)
	return r
}

func (a *Attempt) callRuntime(ctx context.Context, m *monitor, job agents.Job) (answer agents.Result, err error) {
	defer proc.End(ctx) // an embedder's runtime may start processes without package proc
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("the runtime panicked: %v", r)
		}
	}()
	job.Attempt, job.Dir, job.TempDir, job.Env = a.Number, a.dir, a.tempDir, a.environ(nil)
	job.URL, job.Token, job.Log, job.Report = a.daemonURL, a.Token, m, m.report
	if m.agent.NeedsApproval {
		job.Ask = a.askPerson
	}
	return a.runner.Driver(m.agent.Runtime, a.AgentEnv, a.TaskEnv).Run(ctx, job)
}

// monitor follows a running agent, and stops it if it stalls or has spent its budget.
type monitor struct {
	attempt *Attempt
	agent   *Agent
	// spentBefore is what the attempt had spent when this agent began.
	spentBefore tasks.Usage
	stop        context.CancelCauseFunc

	mu         sync.Mutex // guards the fields below
	lastActive time.Time
	progress   agents.Progress
}

// Write passes the agent's output to the log, and counts it as activity.
func (m *monitor) Write(p []byte) (int, error) {
	m.report(agents.Progress{})
	return m.attempt.log.Write(p)
}

// report stores a new conversation id or usage at once, since both must outlive a crash.
func (m *monitor) report(p agents.Progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lastActive = time.Now()
	p = agents.Progress{Conversation: cmp.Or(p.Conversation, m.progress.Conversation), Usage: cmp.Or(p.Usage, m.progress.Usage)}
	if p == m.progress {
		return
	}
	m.progress = p
	if p.Usage = m.spentBefore.Plus(p.Usage); m.agent != m.attempt.Agent { // a reviewer's conversation is never resumed
		p.Conversation = ""
	}
	ctx, cancel := callContext()
	defer cancel()
	overBudget, _ := m.attempt.host.Progress(ctx, p) // if this fails, the next report has all that this one had
	if overBudget || budget.Of(p.Usage).Reaches(m.agent.Budget) {
		m.stop(&tasks.Error{Kind: tasks.KindBudget, Message: "it spent all that was set aside for the attempt"})
	}
}

func (m *monitor) state() (lastActive time.Time, usage tasks.Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.lastActive, m.progress.Usage
}

// stopIfStalled stops an agent that has been idle for its StallTimeout, other than while it waited for a person or for its child tasks.
// It returns then, or when ctx ends.
func (m *monitor) stopIfStalled(ctx context.Context) {
	timeout := m.agent.StallTimeout
	for left := timeout; left > 0; {
		if !sleep(ctx, left) {
			return
		}
		activity := m.attempt.activity()
		if activity.HasUnfinishedChildren {
			left = timeout
			continue
		}
		lastActive, _ := m.state()
		idle := min(time.Since(lastActive), activity.Idle)
		if left = timeout + m.attempt.waitedForPerson(ctx, idle) - idle; left > 0 {
			left = max(left, min(timeout, time.Second))
		}
	}
	m.stop(&tasks.Error{Kind: tasks.KindStalled, Message: fmt.Sprintf("the agent showed no activity for %s (orchestrator.stallTimeout)", timeout)})
}
