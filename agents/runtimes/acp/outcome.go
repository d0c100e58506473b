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

// codeAuthRequired is ACP's error code for a missing login. ACP has no code for a provider's
// error: Gemini CLI uses the HTTP status as the code, and other agents give only a message.
const codeAuthRequired = -32000

var (
	authPattern  = text.LazyRegexp(`(?i)unauthorized|unauthenticated|authentication (failed|required|error)|(invalid|incorrect|missing) (x-)?api.key|api.key (is )?(not valid|invalid|missing|expired)`)
	limitPattern = text.LazyRegexp(`(?i)rate.limit|usage limit|too many requests|resource.exhausted|quota exceeded|(exceeded|exhausted) your [a-z ]*(quota|capacity)|spending cap`)
	resetPattern = text.LazyRegexp(`(?i)(?:retry in|try again in|reset after) ((?:[\d.]+(?:h|ms|m|s))+)\b`)
)

// turnError classifies how a turn ended.
func (d Driver) turnError(stop acp.StopReason, answer string, record turnRecord, err error) error {
	failed := func(why string) error { return &tasks.Error{Kind: tasks.KindRuntime, Message: d.name + " " + why} }
	rpcErr, isRPCError := errors.AsType[*acp.RequestError](err)
	switch {
	case err == nil && stop != acp.StopReasonEndTurn:
		return failed("stopped before it had finished, with the reason " + strconv.Quote(string(stop)))
	case err == nil && answer == "": // how Gemini CLI ends when the model's reply is empty or malformed
		return failed("ended its turn with no answer")
	case err == nil:
		return nil
	case !isRPCError:
		return failed("failed: " + err.Error())
	}
	summary, status := summarize(err), cmp.Or(record.status, rpcErr.Code)
	switch {
	case status == http.StatusTooManyRequests || status != http.StatusUnauthorized && limitPattern().MatchString(summary):
		return &agents.LimitError{Message: d.name + " has reached a usage limit: " + summary, Until: parseResetTime(record.retryAfter, rpcErr.Message)}
	case status == codeAuthRequired || status == http.StatusUnauthorized || authPattern().MatchString(summary):
		return &tasks.Error{Kind: tasks.KindAuth, Message: d.name + " is not signed in (" + summary + "); " +
			cmp.Or(d.preset.signInHint, "sign in with its own program, or put its key in runtimes."+d.name+".env") + ", and then retry the task"}
	}
	return failed("failed: " + summary)
}

func summarize(err error) string {
	summary := err.Error()
	if rpcErr, ok := errors.AsType[*acp.RequestError](err); ok {
		summary = rpcErr.Message + " " + string(rpcErr.Data)
	}
	return text.FirstLine(strings.Join(strings.Fields(summary), " "), 500)
}

// parseResetTime reads a Retry-After header, or else a message such as "Please retry in 90s". Zero means unknown.
func parseResetTime(retryAfter, message string) time.Time {
	delay := retryAfter + "s"
	if match := resetPattern().FindStringSubmatch(message); retryAfter == "" && match != nil {
		delay = match[1]
	}
	at, _ := http.ParseTime(retryAfter)
	if wait, err := time.ParseDuration(delay); err == nil && wait > 0 {
		at = time.Now().Add(wait)
	}
	return driver.SanitizeReset(at, time.Now())
}

func tokenUsage(u *acp.Usage) tasks.Usage {
	count := func(n *int64) int64 { return *cmp.Or(n, new(int64)) }
	usage := tasks.Usage{InputTokens: u.InputTokens, OutputTokens: u.OutputTokens + count(u.ThoughtTokens)}
	// Agents differ on whether InputTokens includes cached tokens. TotalTokens shows which it is.
	if cached := count(u.CachedReadTokens) + count(u.CachedWriteTokens); u.TotalTokens >= u.InputTokens+u.OutputTokens+cached {
		usage.InputTokens += cached
	}
	return usage
}
