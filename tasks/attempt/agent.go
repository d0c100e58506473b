package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
)

// Agent is who makes an attempt, and within what bounds.
type Agent struct {
	Runtime, Role, Model string
	Conversation         string
	// Asks says that it must ask before it acts.
	Asks bool
	// Stall is how long it may show no sign of life.
	Stall time.Duration
	// Cap is what it may spend itself.
	Cap    budget.Amount
	Prices config.Prices
}

// Priced gives a cost to tokens that came with none.
func Priced(u tasks.Usage, p config.Prices) tasks.Usage {
	u.USD = cmp.Or(u.USD, (float64(u.InputTokens)*p.Input+float64(u.OutputTokens)*p.Output)/1e6)
	return u
}

// watch follows a running agent, and stops one that has stalled or spent what it may.
type watch struct {
	spec
	stop context.CancelCauseFunc

	mu     sync.Mutex // guards the fields below
	seenAt time.Time
	known  agents.Progress
}

func (w *watch) Write(p []byte) (int, error) {
	w.report(agents.Progress{})
	return w.Log.Write(p)
}

func (w *watch) report(p agents.Progress) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seenAt = time.Now()
	p = agents.Progress{Conversation: cmp.Or(p.Conversation, w.known.Conversation), Usage: cmp.Or(p.Usage, w.known.Usage)}
	if p == w.known {
		return
	}
	w.known = p
	// What must outlive a crash is stored at once. If that fails, the next report has all that this one had.
	if reply, _ := w.Ledger.once(Update{Progress: &p}); reply.Spent || budget.Of(p.Usage).Reaches(w.Agent.Cap) {
		w.stop(&tasks.Error{Kind: tasks.KindBudget, Message: "it spent all that was set aside for the attempt"})
	}
}

func (w *watch) state() (seenAt time.Time, usage tasks.Usage) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.seenAt, w.known.Usage
}

// guard returns when ctx ends, which it brings about if the agent stalls.
func (w *watch) guard(ctx context.Context) {
	for left := w.Agent.Stall; left > 0; {
		if !wait(ctx, left) {
			return
		}
		active, delegating := w.Ledger.activity()
		seenAt, _ := w.state()
		if left = w.Agent.Stall; !delegating {
			quiet := min(time.Since(seenAt), active)
			if left += w.Ledger.waited(ctx, quiet) - quiet; left > 0 {
				left = max(left, min(w.Agent.Stall, time.Second))
			}
		}
	}
	w.stop(&tasks.Error{Kind: tasks.KindStalled, Message: fmt.Sprintf("the agent showed no activity for %s (orchestrator.stallTimeout)", w.Agent.Stall)})
}

func (s spec) runAgent(ctx context.Context, result *Result) error {
	watched, stop := context.WithCancelCause(ctx)
	w := &watch{spec: s, stop: stop, seenAt: time.Now()}
	var guard sync.WaitGroup
	guard.Go(func() { w.guard(watched) })
	answer, err := s.call(watched, w)
	stopped := context.Cause(watched)
	stop(nil)
	guard.Wait()

	_, reported := w.state()
	result.Ran, result.Usage = true, Priced(cmp.Or(answer.Usage, reported), s.Agent.Prices)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		answer.StatusCode = proc.TimeoutStatus
	}
	result.Output = &tasks.Output{Text: text.Head(answer.Text, 2*maxOutput), StatusCode: answer.StatusCode}
	var refused bool // by the provider, so that no usage means none
	switch {
	case stopped != nil && (err != nil || failure(ctx, stopped).Kind != tasks.KindBudget): // finished work is not thrown away for its cost
		err = stopped
	case err != nil:
		result.Limit, _ = errors.AsType[*agents.LimitError](err)
		refused = failure(ctx, err).Kind == tasks.KindAuth || result.Limit != nil
	case answer.StatusCode != 0:
		err = &tasks.Error{Kind: tasks.KindExit, Message: fmt.Sprintf("the agent ended with status %d", answer.StatusCode)}
	}
	if failed := failure(ctx, err); failed != nil && result.Limit == nil {
		result.Broke = slices.Contains([]tasks.ErrorKind{tasks.KindRuntime, tasks.KindExit, tasks.KindStalled}, failed.Kind)
	}
	result.Usage.Unknown = result.Usage.Unknown || result.Usage.USD == 0 && (!refused || result.Usage != tasks.Usage{})
	return err
}

func (s spec) call(ctx context.Context, w *watch) (answer agents.Result, err error) {
	defer proc.End(ctx) // an embedder's runtime may not use proc
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("the runtime panicked: %v", r)
		}
	}()
	job := agents.Job{
		TaskID: s.Task.ID, Attempt: s.Number, SystemPrompt: s.Agent.Role, Prompt: s.prompt(), Model: s.Agent.Model,
		Dir: s.Dir, TempDir: s.TempDir, Env: s.env(nil), URL: s.URL, Token: s.Token, Log: w,
		Conversation: s.Agent.Conversation, MaxUSD: s.Agent.Cap.USD, Report: w.report,
	}
	if s.Agent.Asks {
		job.Ask = s.Ledger.ask
	}
	return s.runtime.Run(ctx, job)
}
