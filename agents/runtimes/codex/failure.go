package codex

import (
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// A failed turn has no error code, so it is classified by its message.
var (
	limitPattern = text.LazyRegexp(`(?i)hit your usage limit|status:? 429|quota exceeded|rate limit (reached|exceeded)|out of credits`)
	authPattern  = text.LazyRegexp(`(?i)status:? 401|missing environment variable|token could not be refreshed|sign in again`)
	resetPattern = text.LazyRegexp(`(?i)try again at (?:(\w+ \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)`)
)

// turnError needs now in Codex's time zone.
func turnError(message string, now time.Time) error {
	summary := text.FirstLine(message, 500)
	switch {
	case limitPattern().MatchString(message):
		return &agents.LimitError{Message: "Codex has reached a limit: " + summary, Until: parseResetTime(message, now)}
	case authPattern().MatchString(message):
		return &tasks.Error{Kind: tasks.KindAuth, Message: "Codex is not signed in (" + summary +
			"); run `codex login`, or start the daemon with OPENAI_API_KEY set, and then retry the task"}
	}
	return &tasks.Error{Kind: tasks.KindRuntime, Message: "Codex failed: " + summary}
}

// parseResetTime returns the end of the minute that a message names, since Codex omits the seconds. It omits the date if that is today.
func parseResetTime(message string, now time.Time) time.Time {
	const day = "Jan 2, 2006"
	match := resetPattern().FindStringSubmatch(message)
	if match == nil {
		return time.Time{}
	}
	date := match[1] + match[2]
	if date == "" {
		date = now.Format(day)
	}
	at, err := time.ParseInLocation(day+" 3:04 PM", date+" "+match[3], now.Location())
	if err != nil || driver.SanitizeReset(at, now).IsZero() {
		return time.Time{}
	}
	return at.Add(time.Minute)
}
