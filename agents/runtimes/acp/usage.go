package acp

import (
	"cmp"
	"context"

	"github.com/coder/acp-go-sdk"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/tasks"
)

// meter follows a turn in an agent's own records, which have more than it sends over ACP.
// It reports usage as it goes, but not that of the turn's last request.
type meter interface {
	// start is called just before the prompt is sent. After an error, the meter is not used.
	start(ctx context.Context, session acp.SessionId) error
	// update is called when the agent calls a tool.
	update()
	// finish is called when the turn has ended.
	finish(seen turnOutput) turnRecord
}

// turnRecord is what a meter has learned of a turn.
type turnRecord struct {
	// found says that the agent's records could be read, and complete that usage counts every reply of the model.
	found, complete bool
	// requests is how many the model answered.
	requests int
	usage    tasks.Usage
	// status, retryAfter and body are from the provider's response, if the turn ended in its error.
	status           int
	retryAfter, body string
}

// countUsage returns a turn's usage from the best source that it has, and whether that counts every answered request.
func (d Driver) countUsage(t turn) (usage tasks.Usage, metered bool) {
	hasTotals := t.reply.Usage != nil && !d.preset.lastUsageOnly
	if hasTotals {
		usage = driver.SanitizeUsage(tokenUsage(t.reply.Usage))
	}
	if t.record.found && t.record.usage.InputTokens >= usage.InputTokens {
		return t.record.usage, t.record.complete // the session's cost may have risen by a cancelled turn's, which was counted then
	}
	usage.USD = t.output.cost
	return usage, !t.output.emptyEnd && (hasTotals || !t.output.answered && t.output.cost == 0)
}

// madeNoRequest reports whether the model is known to have had no part in a turn, as when an agent takes the prompt for a command.
func (t turn) madeNoRequest() bool {
	if t.reply.Usage != nil && tokenUsage(t.reply.Usage) != (tasks.Usage{}) {
		return false
	}
	if t.record.found {
		return t.record.requests == 0
	}
	return t.reply.Usage != nil && t.output.cost == 0
}

func tokenUsage(u *acp.Usage) tasks.Usage {
	count := func(n *int64) int64 { return *cmp.Or(n, new(int64)) }
	usage := tasks.Usage{InputTokens: u.InputTokens, CachedTokens: count(u.CachedReadTokens), OutputTokens: u.OutputTokens + count(u.ThoughtTokens)}
	// Agents differ on whether InputTokens includes cached tokens. TotalTokens shows which it is.
	if cached := count(u.CachedReadTokens) + count(u.CachedWriteTokens); u.TotalTokens >= u.InputTokens+u.OutputTokens+cached {
		usage.InputTokens += cached
	}
	return usage
}
