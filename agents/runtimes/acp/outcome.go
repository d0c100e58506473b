package acp

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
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
	authPattern  = text.LazyRegexp(`(?i)unauthorized|unauthenticated|authentication (failed|required|error)|(invalid|incorrect|missing) (x-)?api.key|api.key (is )?(not valid|invalid|missing|expired)|could not load the default credentials`)
	limitPattern = text.LazyRegexp(`(?i)rate.limit|usage limit|too many requests|resource.exhausted|quota exceeded|(exceeded|exhausted) your [a-z ]*(quota|capacity)|spending cap`)
	// "You exceeded your current quota" is left out, since Google says that of a rate limit too.
	noCreditPattern = text.LazyRegexp(`(?i)insufficient.(quota|balance|credit|funds)|credit balance is too low|credits are depleted|out of credits?|payment required`)
	tooLongPattern  = text.LazyRegexp(`(?i)(prompt|input) is too long|ContextOverflowError|context.length.exceeded|maximum context length|exceeds the context window|input token count.*exceeds the maximum`)
	outagePattern   = text.LazyRegexp(`(?i)overloaded|service unavailable|bad gateway|gateway time-?out|internal (server error|error (encountered|has occurred))|(status|code|http|error)\W{1,3}5\d\d\b|` +
		`fetch failed|(cannot|unable to) connect|connection (error|refused|reset)|\bE(CONNREFUSED|CONNRESET|NOTFOUND|TIMEDOUT|AI_AGAIN)\b`)
	resetPattern = text.LazyRegexp(`(?i)(?:retry in|try again in|reset after) ((?:[\d.]+(?:h|ms|m|s))+)\b`)
)

// turnError classifies how a turn ended.
func (d Driver) turnError(t turn) error {
	if rpcErr, ok := errors.AsType[*acp.RequestError](t.err); ok {
		return d.requestError(rpcErr, t.record)
	}
	switch stop := t.reply.StopReason; {
	case t.err != nil:
		return d.failure("failed: " + t.err.Error())
	case stop == acp.StopReasonMaxTokens && (d.preset.checksLength || !t.output.answered):
		return fmt.Errorf("%s stopped: %w", d.name, agents.ErrConversationTooLong)
	case stop != acp.StopReasonEndTurn:
		return d.failure("stopped before it had finished, with the reason " + strconv.Quote(string(stop)))
	case t.output.emptyEnd: // how Gemini CLI ends when the model's reply is empty or malformed
		return d.failure("ended its turn with no answer")
	case t.madeNoRequest():
		return d.failure("answered without asking its model: " + text.FirstLine(t.output.answer, 200))
	}
	return nil
}

// requestError classifies an agent's error response, which is usually the provider's error in the agent's words.
func (d Driver) requestError(err *acp.RequestError, record turnRecord) error {
	summary, status := summarize(err), cmp.Or(record.status, err.Code)
	says := func(pattern func() *regexp.Regexp) bool { return pattern().MatchString(summary) }
	// A negative code is JSON-RPC's own, and Gemini CLI gives 500 for its own errors too. Then only the words tell.
	unknownStatus := record.status == 0 && (status < 0 || status == http.StatusInternalServerError)
	switch {
	case status == http.StatusPaymentRequired || noCreditPattern().MatchString(summary+" "+record.body):
		return &agents.LimitError{Cause: agents.NoCredit, Message: d.name + " has no credit left with its provider: " + summary}
	case status == http.StatusTooManyRequests || status != http.StatusUnauthorized && says(limitPattern):
		return &agents.LimitError{Message: d.name + " has reached a usage limit: " + summary, Until: parseResetTime(record.retryAfter, err.Message)}
	case status == http.StatusRequestEntityTooLarge || says(tooLongPattern):
		return fmt.Errorf("%s failed (%s): %w", d.name, summary, agents.ErrConversationTooLong)
	case status == codeAuthRequired || status == http.StatusUnauthorized || says(authPattern):
		return &tasks.Error{Kind: tasks.KindAuth, Message: d.name + " is not signed in (" + summary + "); " +
			cmp.Or(d.preset.signInHint, "sign in with its own program, or put its key in runtimes."+d.name+".env") + ", and then retry the task"}
	case unknownStatus && says(outagePattern), !unknownStatus && status/100 == 5:
		return &agents.LimitError{Cause: agents.Outage, Message: "the provider of " + d.name + " is failing or out of reach: " + summary}
	}
	return d.failure("failed: " + summary)
}

func (d Driver) failure(why string) error {
	return &tasks.Error{Kind: tasks.KindRuntime, Message: d.name + " " + why}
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
