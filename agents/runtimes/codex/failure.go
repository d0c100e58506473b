package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// These are for what Codex gives no code of its own. It has one code for a usage limit and an empty balance.
var (
	tooLongPattern  = text.LazyRegexp(`(?i)context_length_exceeded|maximum context length|exceeds the (available )?context|prompt is too long`)
	noCreditPattern = text.LazyRegexp(`(?i)quota exceeded\. check your plan|insufficient[_ ](quota|balance|credits)|out of credits`)
	limitPattern    = text.LazyRegexp(`(?i)quota exceeded|rate limit (reached|exceeded)`)
	outagePattern   = text.LazyRegexp(`(?i)stream closed before|error sending request|error decoding response body|idle timeout|request timed out`)
	authPattern     = text.LazyRegexp(`(?i)missing environment variable|token could not be refreshed|sign in again`)
	resetPattern    = text.LazyRegexp(`(?i)try again at (?:(\w+ \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)`)
)

func (e turnError) String() string {
	if e.Details == "" {
		return e.Message
	}
	return e.Message + " (" + e.Details + ")"
}

// status returns the HTTP status that the provider sent, or the one that means the same as the error's code, or 0.
func (e turnError) status() int {
	var failures map[string]struct {
		Status int `json:"httpStatusCode"`
	}
	_ = json.Unmarshal(e.Info, &failures) // it may be a plain code
	for _, code := range []string{"httpConnectionFailed", "responseStreamConnectionFailed", "responseStreamDisconnected", "responseTooManyFailedAttempts"} {
		if failure, ok := failures[code]; ok {
			return cmp.Or(failure.Status, http.StatusServiceUnavailable) // with none, the provider was not reached
		}
	}
	switch e.code() {
	case "unauthorized":
		return http.StatusUnauthorized
	case "apiKeySpendLimitExceeded", "projectSpendLimitExceeded", "organizationSpendLimitExceeded":
		return http.StatusPaymentRequired
	case "usageLimitExceeded", "rateLimitExceeded":
		return http.StatusTooManyRequests
	case "serverOverloaded", "internalServerError", "flexUnavailable", "policyCapacityUnavailable":
		return http.StatusServiceUnavailable
	}
	return 0
}

func (e turnError) code() (code string) {
	_ = json.Unmarshal(e.Info, &code) // it may be an object
	return code
}

// failure classifies a turn that did not complete. It needs now in Codex's time zone.
func (t *turn) failure(now time.Time) error {
	message := cmp.Or(t.Error.String(), "its turn was "+t.Status)
	summary := text.Head(strings.Join(strings.Fields(message), " "), 500)
	status, reset := t.Error.status(), parseResetTime(message, now)
	switch {
	case t.Error.code() == "contextWindowExceeded" || tooLongPattern().MatchString(message):
		return fmt.Errorf("%w: %s", agents.ErrConversationTooLong, summary)
	case status == http.StatusPaymentRequired || reset.IsZero() && noCreditPattern().MatchString(message):
		return &agents.LimitError{Cause: agents.NoCredit, Message: "Codex's account has no credit: " + summary}
	case status == http.StatusTooManyRequests || limitPattern().MatchString(message):
		return &agents.LimitError{Message: "Codex has reached a limit: " + summary, Until: reset}
	case status == http.StatusUnauthorized || authPattern().MatchString(message):
		return &tasks.Error{Kind: tasks.KindAuth, Message: "Codex is not signed in (" + summary +
			"); run `codex login`, or start the daemon with OPENAI_API_KEY set, and then retry the task"}
	case status >= http.StatusInternalServerError || outagePattern().MatchString(message):
		return &agents.LimitError{Cause: agents.Outage, Message: "Codex's provider is not answering: " + summary}
	}
	return runtimeError(summary)
}

func runtimeError(reason string) error {
	return &tasks.Error{Kind: tasks.KindRuntime, Message: "Codex failed: " + reason}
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
