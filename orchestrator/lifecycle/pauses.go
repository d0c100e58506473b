package lifecycle

import (
	"fmt"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

const (
	firstPause   = time.Minute
	longestPause = 30 * time.Minute
)

// updateRuntimePause pauses a runtime whose attempt showed that the next would fail too, and ends the pause of one that worked.
func (l *Rules) updateRuntimePause(tx *store.Tx, agent *roster.Row, runtime string, outcome attempt.Outcome) error {
	pauses, err := roster.Pauses(tx)
	if err != nil {
		return err
	}
	previous, hadFailures := pauses[runtime]
	p := roster.Pause{Runtime: runtime, Failures: previous.Failures + 1}
	backOff := func(doublings int) time.Time { return tx.Now.Add(min(firstPause<<min(doublings, 10), longestPause)) }
	threshold := l.settings.Get().MCP.LoadBalancer.CircuitBreakerThreshold
	// Nothing lifts a fixed pause, so a reset that is over a year away is not believed.
	credibleReset := outcome.Limit == agents.UsageLimit && outcome.ResetAt.After(tx.Now) && outcome.ResetAt.Before(tx.Now.AddDate(1, 0, 1))
	switch {
	case outcome.Kind == attempt.RateLimited && credibleReset:
		p = roster.Pause{Runtime: runtime, Until: outcome.ResetAt, Fixed: true, Limited: true}
		p.Reason = "its provider's usage limit was reached, and its tasks go on " + l.howTasksGoOn(tx, runtime, "by themselves at the reset")
		if previous.Fixed && !p.Until.After(previous.Until) {
			return nil
		}
	case previous.Active(tx):
		return nil // the attempt began before the pause
	case outcome.Kind == attempt.RateLimited:
		p.Until, p.Limited, p.Reason = backOff(previous.Failures), true, describeLimit(outcome)+"; its tasks go on "+l.howTasksGoOn(tx, runtime, "by themselves")
	case outcome.Kind == attempt.LoginRefused:
		p.Until, p.Login, p.Reason = tx.Now.Add(longestPause), true, "its login was refused; log in again, then retry a task or create one"
	case outcome.Runtime == attempt.RuntimeFailed && p.Failures < threshold:
		return p.Save(tx)
	case outcome.Runtime == attempt.RuntimeFailed:
		p.Until = backOff(p.Failures - threshold)
		p.Reason = fmt.Sprintf("it has failed %d times in a row, last with %q; mend that, and retry a task to go on at once", p.Failures, text.FirstLine(outcome.Error.Message, 200))
	case hadFailures && outcome.Kind != attempt.Interrupted:
		return previous.Delete(tx)
	default:
		return nil
	}
	if err := p.Save(tx); err != nil {
		return err
	}
	return roster.AppendEvent(tx, agent, "agent:paused", p.Describe())
}

func describeLimit(outcome attempt.Outcome) string {
	said := text.FirstLine(outcome.Error.Message, 300)
	switch outcome.Limit {
	case agents.Outage:
		return fmt.Sprintf("its provider is overloaded or out of reach (%s)", said)
	case agents.NoCredit:
		return fmt.Sprintf("its account has no credit left, so add some (%s)", said)
	}
	return "its provider's usage limit was reached, with no time given for the reset"
}

func (l *Rules) howTasksGoOn(tx *store.Tx, runtime, otherwise string) string {
	if fallbacks := l.fallbacks(tx, runtime); len(fallbacks) > 0 {
		return "with " + fallbacks[0] + " meanwhile"
	}
	return otherwise
}

// endPauses ends those pauses that chosen picks, but never one whose end the provider set.
func endPauses(tx *store.Tx, chosen func(roster.Pause) bool) error {
	pauses, err := roster.Pauses(tx)
	for _, p := range pauses {
		if p.Fixed || !chosen(p) {
			continue
		}
		if err := p.Delete(tx); err != nil {
			return err
		}
	}
	return err
}

// retryRefusedLogin ends the wait of a runtime whose login was refused, since whoever creates a new task may have logged in again.
func (l *Rules) retryRefusedLogin(tx *store.Tx, task *taskdb.Row) error {
	pauses, err := roster.Pauses(tx)
	if len(pauses) == 0 || task.ParentID != "" {
		return err
	}
	eligible, err := roster.Eligible(tx, task.Lane, l.DefaultRuntime)
	for _, agent := range eligible {
		if p := pauses[agent.Runtime]; p.Login {
			p.Until = tx.Now
			if err := p.Save(tx); err != nil {
				return err
			}
		}
	}
	return err
}

// DescribeAgent returns an agent as callers see it, which is paused while its runtime is.
func DescribeAgent(tx *store.Tx, row *roster.Row) (agents.Agent, error) {
	pauses, err := roster.Pauses(tx)
	agent := row.Agent
	if p := pauses[agent.Runtime]; p.Active(tx) && agent.Status != agents.Terminated {
		agent.Status, agent.PausedUntil = agents.Paused, p.Until.UTC()
	}
	return agent, err
}

// CountAgents returns how many agents have each status, as callers see them.
func CountAgents(tx *store.Tx) (map[agents.Status]int64, error) {
	counts, err := roster.Counts(tx)
	if err != nil {
		return nil, err
	}
	counts[agents.Paused] = 0
	pauses, err := roster.Pauses(tx)
	if len(pauses) == 0 {
		return counts, err
	}
	live, err := roster.Live(tx)
	for _, agent := range live {
		if pauses[agent.Runtime].Active(tx) {
			counts[agent.Status]--
			counts[agents.Paused]++
		}
	}
	return counts, err
}
