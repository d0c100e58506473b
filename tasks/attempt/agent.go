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
)

// runAgent runs the agent under a monitor, and puts its answer, its usage and the result of its runtime in the outcome.
func (a *Attempt) runAgent(ctx context.Context) error {
	defer timed(&a.outcome.Times.Work)()
	agentCtx, stop := context.WithCancelCause(ctx)
	m := &monitor{attempt: a, stop: stop, lastActive: time.Now()}
	var watching sync.WaitGroup
	watching.Go(func() { m.stopIfStalled(agentCtx) })
	answer, err := a.callRuntime(agentCtx, m)
	stopCause := context.Cause(agentCtx)
	stop(nil)
	watching.Wait()

	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		answer.StatusCode = proc.TimeoutStatus
	}
	refused := false // by the provider, so that no reported usage means no cost
	switch {
	case stopCause != nil && (err != nil || classify(ctx, stopCause).Kind != tasks.KindBudget): // finished work is kept, whatever it cost
		err = stopCause
	case err != nil:
		limit, _ := errors.AsType[*agents.LimitError](err)
		if limit != nil {
			a.outcome.Kind, a.outcome.ResetAt = RateLimited, limit.Until
		}
		refused = limit != nil || classify(ctx, err).Kind == tasks.KindAuth
	case answer.StatusCode != 0:
		err = &tasks.Error{Kind: tasks.KindExit, Message: fmt.Sprintf("the agent ended with status %d", answer.StatusCode)}
	}

	_, reported := m.state()
	usage := WithCost(cmp.Or(answer.Usage, reported), a.Agent.Prices)
	if usage.USD == 0 && (!refused || usage != tasks.Usage{}) {
		usage.Unknown = true
	}
	a.outcome.Usage = usage
	a.outcome.Output = &tasks.Output{Text: text.Head(answer.Text, 2*maxOutput), StatusCode: answer.StatusCode}
	a.outcome.Runtime = RuntimeRan
	if failure := classify(ctx, err); failure != nil && !refused {
		switch failure.Kind {
		case tasks.KindRuntime, tasks.KindExit, tasks.KindStalled:
			a.outcome.Runtime = RuntimeFailed
		}
	}
	return err
}

func (a *Attempt) callRuntime(ctx context.Context, m *monitor) (answer agents.Result, err error) {
	defer proc.End(ctx) // an embedder's runtime may start processes without package proc
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("the runtime panicked: %v", r)
		}
	}()
	job := agents.Job{
		TaskID: a.Task.ID, Attempt: a.Number, SystemPrompt: a.Agent.SystemPrompt, Prompt: a.prompt(), Model: a.Agent.Model,
		Dir: a.dir, TempDir: a.tempDir, Env: a.environ(nil), URL: a.daemonURL, Token: a.Token, Log: m,
		Conversation: a.Agent.Conversation, MaxUSD: a.Agent.Budget.USD, Report: m.report,
	}
	if a.Agent.NeedsApproval {
		job.Ask = a.askPerson
	}
	return a.runtime.Run(ctx, job)
}

// monitor follows a running agent, and stops it if it stalls or has spent its budget.
type monitor struct {
	attempt *Attempt
	stop    context.CancelCauseFunc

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
	ctx, cancel := callContext()
	defer cancel()
	overBudget, _ := m.attempt.host.Progress(ctx, p) // if this fails, the next report has all that this one had
	if overBudget || budget.Of(p.Usage).Reaches(m.attempt.Agent.Budget) {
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
	timeout := m.attempt.Agent.StallTimeout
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
