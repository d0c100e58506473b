package codex

import (
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestResetTimeIsTheEndOfTheNamedMinute(t *testing.T) {
	now := time.Date(2026, time.January, 30, 8, 0, 0, 0, time.UTC)
	for message, want := range map[string]time.Time{
		"Try again at 9:05 PM.":                time.Date(2026, time.January, 30, 21, 6, 0, 0, time.UTC),
		"Try again at Jan 31st, 2026 9:05 AM.": time.Date(2026, time.January, 31, 9, 6, 0, 0, time.UTC),
		"Try again at Dec 31st, 9999 9:05 AM.": {},
		"Try again later.":                     {},
	} {
		testkit.Equal(t, parseResetTime(message, now), want)
	}
}

// The errors are those that Codex gave for each response of a provider.
func TestFailuresAreClassified(t *testing.T) {
	for _, c := range []struct{ info, message, want string }{
		{`{"httpConnectionFailed":{"httpStatusCode":503}}`, "unexpected status 503 Service Unavailable: down", "is not answering: unexpected status 503 Service Unavailable: down"},
		{`"serverOverloaded"`, "Selected model is at capacity. Please try a different model.", "is not answering"},
		{`"other"`, "stream disconnected before completion: stream closed before response.completed", "is not answering"},
		{`{"httpConnectionFailed":{"httpStatusCode":402}}`, "unexpected status 402 Payment Required: Insufficient Balance", "has no credit"},
		{`{"responseTooManyFailedAttempts":{"httpStatusCode":429}}`, "exceeded retry limit, last status: 429 Too Many Requests", "has reached a limit"},
		{`"other"`, "{\n\"error\": {\"message\": \"bad\"}}", `Codex failed: { "error": {"message": "bad"}}`},
	} {
		failed := turn{Status: "failed", Error: turnError{Message: c.message, Info: []byte(c.info)}}
		testkit.Fails(t, failed.failure(time.Now()), c.want)
	}
}
