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
