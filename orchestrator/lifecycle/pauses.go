package lifecycle

import (
	"cmp"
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
	firstRest   = time.Minute
	longestRest = 30 * time.Minute
)

// paused says what keeps a runtime from starting an attempt. After a pause whose end was a guess, one attempt goes first.
func paused(tx *store.Tx, p roster.Pause, running int) Hold {
	switch {
	case p.Holds(tx):
		return Hold{Reason: p.Describe(), Until: p.Until}
	case !p.Until.IsZero() && !p.Fixed && running > 0:
		return Hold{Reason: "the runtime " + p.Runtime + " was paused, and one attempt is finding out whether it works again"}
	}
	return Hold{}
}

// judge pauses a runtime whose attempt showed that the next would fail too, and forgives one that worked.
func (l *Rules) judge(tx *store.Tx, agent *roster.Row, outcome attempt.Outcome) error {
	pauses, err := roster.Pauses(tx)
	if err != nil {
		return err
	}
	was, known := pauses[agent.Runtime]
	p := roster.Pause{Runtime: agent.Runtime, Failures: was.Failures + 1}
	rest := func(doublings int) time.Time { return tx.Now.Add(min(firstRest<<min(doublings, 10), longestRest)) }
	threshold := l.settings.Get().MCP.LoadBalancer.CircuitBreakerThreshold
	switch {
	case outcome.Kind == attempt.RateLimited && outcome.ResetAt.After(tx.Now) && outcome.ResetAt.Before(tx.Now.AddDate(1, 0, 1)): // nothing lifts a fixed pause, so a time over a year off is not believed
		p = roster.Pause{Runtime: agent.Runtime, Until: outcome.ResetAt, Fixed: true}
		p.Reason = "its provider's usage limit was reached, and its tasks go on by themselves at the reset"
		if was.Fixed && !p.Until.After(was.Until) {
			return nil
		}
	case was.Holds(tx):
		return nil // the attempt began before the pause
	case outcome.Kind == attempt.RateLimited:
		p.Until, p.Reason = rest(was.Failures), "its provider's usage limit was reached, with no time given for the reset; its tasks go on by themselves"
	case outcome.Kind == attempt.LoginRefused:
		p.Until, p.Login, p.Reason = tx.Now.Add(longestRest), true, "its login was refused; log in again, then retry a task or create one"
	case outcome.Runtime == attempt.RuntimeFailed && p.Failures < threshold:
		return p.Save(tx)
	case outcome.Runtime == attempt.RuntimeFailed:
		p.Until = rest(p.Failures - threshold)
		p.Reason = fmt.Sprintf("it has failed %d times in a row, last with %q; mend that, and retry a task to go on at once", p.Failures, text.Line(outcome.Error.Message, 200))
	case known && outcome.Kind != attempt.Interrupted:
		return was.Lift(tx)
	default:
		return nil
	}
	return cmp.Or(p.Save(tx), roster.Announce(tx, agent, "agent:paused", p.Describe()))
}

// lift ends those pauses that chosen picks, but never one whose end the provider set.
func lift(tx *store.Tx, chosen func(roster.Pause) bool) error {
	pauses, err := roster.Pauses(tx)
	for _, p := range pauses {
		if err == nil && !p.Fixed && chosen(p) {
			err = p.Lift(tx)
		}
	}
	return err
}

// tryLogin lets one attempt find out whether the caller of a new task has logged in again.
func (l *Rules) tryLogin(tx *store.Tx, task *taskdb.Row) error {
	pauses, err := roster.Pauses(tx)
	if len(pauses) == 0 || task.ParentID != "" {
		return err
	}
	eligible, err := roster.Eligible(tx, task.Lane)
	for _, agent := range eligible {
		if p := pauses[agent.Runtime]; p.Login && err == nil {
			p.Until = tx.Now
			err = p.Save(tx)
		}
	}
	return err
}

// DescribeAgent returns an agent as callers see it, which is paused while its runtime is.
func DescribeAgent(tx *store.Tx, row *roster.Row) (agents.Agent, error) {
	pauses, err := roster.Pauses(tx)
	agent := row.Agent
	if p := pauses[agent.Runtime]; p.Holds(tx) && agent.Status != agents.Terminated {
		agent.Status, agent.PausedUntil = agents.Paused, p.Until.UTC()
	}
	return agent, err
}

// CountAgents returns how many agents have each status, as callers see them.
func CountAgents(tx *store.Tx) (map[agents.Status]int64, error) {
	counts, err := roster.Counts(tx)
	pauses, pausesErr := roster.Pauses(tx)
	if counts[agents.Paused] = 0; len(pauses) == 0 {
		return counts, cmp.Or(err, pausesErr)
	}
	roster, err := roster.Live(tx)
	for _, agent := range roster {
		if pauses[agent.Runtime].Holds(tx) {
			counts[agent.Status]--
			counts[agents.Paused]++
		}
	}
	return counts, err
}
