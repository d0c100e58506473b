package attempt

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
)

// monitor follows a running agent, and stops it if it stalls or has spent its budget.
type monitor struct {
	attempt *Attempt
	agent   *Agent
	// spentBefore is what the attempt had spent when this agent began.
	spentBefore tasks.Usage
	stop        context.CancelCauseFunc
	// transcript has both ends of what the agent has written.
	transcript *text.Buffer

	mu         sync.Mutex // guards the fields below
	lastActive time.Time
	progress   agents.Progress
}

// Write passes the agent's output to the log, and counts it as activity.
func (m *monitor) Write(p []byte) (int, error) {
	m.report(agents.Progress{})
	_, _ = m.transcript.Write(p) // it never fails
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
	p.Usage = WithCost(p.Usage, m.agent.Prices)
	p.Usage.Unknown = p.Usage.USD == 0 && p.Usage != tasks.Usage{}
	if p.Usage = m.spentBefore.Plus(p.Usage); m.agent != m.attempt.Agent { // a reviewer's conversation is never resumed
		p.Conversation = ""
	}
	ctx, cancel := callContext()
	defer cancel()
	overBudget, _ := m.attempt.host.Progress(ctx, p) // if this fails, the next report has all that this one had
	if overBudget || budget.Of(p.Usage).Reaches(m.agent.Budget) {
		m.stop(errReservationSpent())
	}
}

func (m *monitor) state() (lastActive time.Time, progress agents.Progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.lastActive, m.progress
}

// stopIfStalled stops an agent that has been idle for its StallTimeout, other than while it waited for a person or for its child tasks.
// It is for when that time has first passed, and returns then, or when ctx ends.
func (m *monitor) stopIfStalled(ctx context.Context) {
	timeout := m.agent.StallTimeout
	for left := m.timeToStall(ctx); left > 0; left = m.timeToStall(ctx) {
		if !sleep(ctx, max(left, min(timeout, time.Second))) {
			return
		}
	}
	m.stop(&tasks.Error{Kind: tasks.KindStalled, Message: fmt.Sprintf("the agent showed no activity for %s (orchestrator.stallTimeout)", timeout)})
}

func (m *monitor) timeToStall(ctx context.Context) time.Duration {
	activity := m.attempt.activity()
	if activity.HasUnfinishedChildren {
		return m.agent.StallTimeout
	}
	lastActive, _ := m.state()
	idle := min(time.Since(lastActive), activity.Idle)
	return m.agent.StallTimeout + m.attempt.waitedForPerson(ctx, idle) - idle
}
