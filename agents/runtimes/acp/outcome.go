package acp

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// acpAuthRequired is the protocol's code for a missing login. For a provider's refusal it has
// none: Gemini CLI puts the HTTP status in its place, and other agents leave only the words.
const acpAuthRequired = -32000

var (
	acpAuthWords  = text.Pattern(`(?i)unauthorized|unauthenticated|authentication (failed|required|error)|(invalid|incorrect|missing) (x-)?api.key|api.key (is )?(not valid|invalid|missing|expired)`)
	acpLimitWords = text.Pattern(`(?i)rate.limit|usage limit|too many requests|resource.exhausted|quota exceeded|(exceeded|exhausted) your [a-z ]*(quota|capacity)|spending cap`)
	acpResetWords = text.Pattern(`(?i)(?:retry in|try again in|reset after) ((?:[\d.]+(?:h|ms|m|s))+)\b`)
)

// judge gives the error, if any, that a turn ended in.
func (a acpAgent) judge(stop acp.StopReason, answer string, record acpRecord, err error) error {
	failed := func(why string) error { return &tasks.Error{Kind: tasks.KindRuntime, Message: a.name + " " + why} }
	refusal, refused := errors.AsType[*acp.RequestError](err)
	switch {
	case err == nil && stop != acp.StopReasonEndTurn:
		return failed("stopped before it had finished, with the reason " + strconv.Quote(string(stop)))
	case err == nil && answer == "": // how Gemini CLI ends when the model's reply is empty or malformed
		return failed("ended its turn with no answer")
	case err == nil:
		return nil
	case !refused:
		return failed("failed: " + err.Error())
	}
	said, status := acpSaid(err), cmp.Or(record.status, refusal.Code)
	switch {
	case status == http.StatusTooManyRequests || status != http.StatusUnauthorized && acpLimitWords().MatchString(said):
		return &agents.LimitError{Message: a.name + " has reached a usage limit: " + said, Until: acpReset(record.retryAfter, refusal.Message)}
	case status == acpAuthRequired || status == http.StatusUnauthorized || acpAuthWords().MatchString(said):
		return &tasks.Error{Kind: tasks.KindAuth, Message: a.name + " is not signed in (" + said + "); " +
			cmp.Or(a.preset.signIn, "sign in with its own program, or put its key in runtimes."+a.name+".env") + ", and then retry the task"}
	}
	return failed("failed: " + said)
}

// acpSaid is an error in one line.
func acpSaid(err error) string {
	said := err.Error()
	if refusal, ok := errors.AsType[*acp.RequestError](err); ok {
		said = refusal.Message + " " + string(refusal.Data)
	}
	return text.Line(strings.Join(strings.Fields(said), " "), 500)
}

// acpReset reads a Retry-After header, or else words such as "Please retry in 90s". The time is zero if neither says.
func acpReset(retryAfter, message string) time.Time {
	delay := retryAfter + "s"
	if match := acpResetWords().FindStringSubmatch(message); retryAfter == "" && match != nil {
		delay = match[1]
	}
	if wait, err := time.ParseDuration(delay); err == nil && wait > 0 {
		return driver.CredibleReset(time.Now().Add(wait), time.Now())
	}
	at, _ := http.ParseTime(retryAfter)
	return driver.CredibleReset(at, time.Now())
}

func acpTokens(u *acp.Usage) (usage tasks.Usage) {
	if u == nil {
		return usage
	}
	count := func(n *int64) int64 { return *cmp.Or(n, new(int64)) }
	usage = tasks.Usage{InputTokens: u.InputTokens, OutputTokens: u.OutputTokens + count(u.ThoughtTokens)}
	// Agents differ on whether the input includes what was cached. Their total tells.
	if cached := count(u.CachedReadTokens) + count(u.CachedWriteTokens); u.TotalTokens >= u.InputTokens+u.OutputTokens+cached {
		usage.InputTokens += cached
	}
	return usage
}
