package acp

import (
	"net/http"
	"testing"
	"time"
)

// A pause until a reset cannot be lifted, so a time that cannot be true must not become one.
func TestResetIsBelievedOnlyWithinAYear(t *testing.T) {
	for _, c := range []struct {
		retryAfter, message string
		believed            bool
	}{
		{"90", "", true},
		{"", "Please retry in 90s", true},
		{time.Now().Add(time.Hour).UTC().Format(http.TimeFormat), "", true},
		{"", "slow down", false},
		{"1798300000", "", false}, // a moment in Unix time, where the header wants a delay
		{"", "Please retry in 99999h", false},
		{"Fri, 31 Dec 9999 23:59:59 GMT", "", false},
	} {
		if at := parseResetTime(c.retryAfter, c.message); at.IsZero() == c.believed {
			t.Errorf("Retry-After %q and the message %q give the reset %v", c.retryAfter, c.message, at)
		}
	}
}
