package codex

import (
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// A failed turn has no code, only words.
var (
	codexLimit = text.Pattern(`(?i)hit your usage limit|status:? 429|quota exceeded|rate limit (reached|exceeded)|out of credits`)
	codexAuth  = text.Pattern(`(?i)status:? 401|missing environment variable|token could not be refreshed|sign in again`)
	codexReset = text.Pattern(`(?i)try again at (?:(\w+ \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)`)
)

// codexFailure returns the error for a failed turn. now is in the zone that Codex tells the time in.
func codexFailure(message string, now time.Time) error {
	said := text.Line(message, 500)
	switch {
	case codexLimit().MatchString(message):
		return &agents.LimitError{Message: "Codex has reached a limit: " + said, Until: codexResets(message, now)}
	case codexAuth().MatchString(message):
		return &tasks.Error{Kind: tasks.KindAuth, Message: "Codex is not signed in (" + said +
			"); run `codex login`, or start the daemon with OPENAI_API_KEY set, and then retry the task"}
	}
	return &tasks.Error{Kind: tasks.KindRuntime, Message: "Codex failed: " + said}
}

// codexResets returns the end of the minute that a message names, since Codex drops the seconds. It drops today's date too.
func codexResets(message string, now time.Time) time.Time {
	const day = "Jan 2, 2006"
	match := codexReset().FindStringSubmatch(message)
	if match == nil {
		return time.Time{}
	}
	date := match[1] + match[2]
	if date == "" {
		date = now.Format(day)
	}
	at, err := time.ParseInLocation(day+" 3:04 PM", date+" "+match[3], now.Location())
	if err != nil || driver.CredibleReset(at, now).IsZero() {
		return time.Time{}
	}
	return at.Add(time.Minute)
}
