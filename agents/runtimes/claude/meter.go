package claude

import (
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/tasks"
)

// meter works out what a run has used, from three sources. The model's messages give tokens at once, but no dollars, and
// lack most of a subagent's output. Results give everything, but only as a turn ends. Answers to get_usage fill the time between.
type meter struct {
	messages map[string]tasks.Usage // by id, since a message spans several lines
	streamed tasks.Usage            // the sum of messages
	results  tasks.Usage            // the sum of the result lines

	// earlier is what a resumed conversation had used before. awaitsEarlier says that the next answer to get_usage gives it.
	earlier       tasks.Usage
	awaitsEarlier bool
	polled        tasks.Usage // the last answer to get_usage, less earlier
	// cannotPoll says that this Claude Code does not answer get_usage.
	cannotPoll bool
}

func newMeter(resumed bool) *meter {
	return &meter{messages: map[string]tasks.Usage{}, awaitsEarlier: resumed}
}

// addMessage records a message's running totals.
func (m *meter) addMessage(id string, counts tokenCounts) {
	previous := m.messages[id]
	m.messages[id] = larger(previous, counts.usage())
	m.streamed = m.streamed.Plus(minus(m.messages[id], previous))
}

// addResult records a result line. Its Cost and Usage are only a fallback for Models:
// Cost includes earlier turns and attempts, and Usage lacks subagents and the request that exceeded a budget.
func (m *meter) addResult(line *outputLine) {
	if line.Models != nil {
		m.results = m.results.Plus(line.Models.total())
		return
	}
	m.results = m.results.Plus(line.Usage.usage())
	m.results.USD = max(m.results.USD, driver.ZeroIfOutOfRange(line.Cost, driver.MaxUSD)-m.earlier.USD)
}

// addPoll records an answer to get_usage, which is nil if the request failed.
func (m *meter) addPoll(answer *sessionUsage) {
	switch {
	case answer == nil:
		m.cannotPoll = true
	case m.awaitsEarlier:
		m.earlier, m.awaitsEarlier = answer.Models.total(), false
	default:
		m.polled = minus(answer.Models.total(), m.earlier)
	}
}

// priced returns the tokens whose dollars are known, with those dollars.
func (m *meter) priced() tasks.Usage { return driver.SanitizeUsage(larger(m.results, m.polled)) }

// total returns all that is known, which may be more tokens than the dollars account for.
func (m *meter) total() tasks.Usage { return driver.SanitizeUsage(larger(m.priced(), m.streamed)) }

// answered reports whether the provider has answered any request.
func (m *meter) answered() bool { return len(m.messages) > 0 || m.total() != tasks.Usage{} }

// complete reports whether total counts every request that was answered, and its dollars.
func (m *meter) complete() bool {
	return !m.answered() || m.priced().InputTokens >= max(m.streamed.InputTokens, 1)
}

// larger returns the larger of each figure.
func larger(a, b tasks.Usage) tasks.Usage {
	return tasks.Usage{
		InputTokens: max(a.InputTokens, b.InputTokens), CachedTokens: max(a.CachedTokens, b.CachedTokens),
		OutputTokens: max(a.OutputTokens, b.OutputTokens), USD: max(a.USD, b.USD),
	}
}

func minus(a, b tasks.Usage) tasks.Usage {
	return tasks.Usage{
		InputTokens: a.InputTokens - b.InputTokens, CachedTokens: a.CachedTokens - b.CachedTokens,
		OutputTokens: a.OutputTokens - b.OutputTokens, USD: a.USD - b.USD,
	}
}
