package cli

import (
	"fmt"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

func TestAnUnknownCostIsNeverShownAsZero(t *testing.T) {
	for _, c := range []struct {
		usage       tasks.Usage
		short, long string
	}{
		{tasks.Usage{}, "-", "tokens and cost unknown"},
		{tasks.Usage{InputTokens: 5, OutputTokens: 2, Unknown: true}, "unknown", "5 tokens in, 2 out, cost unknown"},
		{tasks.Usage{InputTokens: 5, USD: 0.0012}, "$0.0012", "5 tokens in, 0 out, $0.0012"},
		{tasks.Usage{USD: 1.5, Unknown: true}, "$1.50+", "0 tokens in, 0 out, $1.50 and some that is unknown"},
	} {
		testkit.Equal(t, formatCost(c.usage), c.short)
		testkit.Equal(t, formatUsage(c.usage), c.long)
	}
}

func TestTimesAndCounts(t *testing.T) {
	ago := func(d time.Duration) string { return relativeTime(time.Now().Add(-d)).text }
	for _, c := range [][2]string{
		{formatDuration(1234 * time.Millisecond), "1.2s"},
		{formatDuration(90600 * time.Millisecond), "1m31s"},
		{ago(5 * time.Minute), "5m ago"},
		{ago(47 * time.Hour), "47h ago"},
		{ago(49 * time.Hour), "2d ago"},
		{ago(-90 * time.Minute), "in 1h"},
		{relativeTime(time.Time{}).text, "-"},
		{relativeTime(time.Unix(0, 0)).piped, "1970-01-01T00:00:00Z"},
		{plural(1, "tool"), "1 tool"},
		{plural(0, "tool"), "0 tools"},
		{formatCounts(map[tasks.Status]int64{tasks.Failed: 1, tasks.Running: 2, tasks.Queued: 0}, allStatuses...), "2 running, 1 failed"},
		{formatCounts(nil, allStatuses...), "none"},
	} {
		testkit.Equal(t, c[0], c[1])
	}
}

func TestControlCharactersDoNotReachTheTerminal(t *testing.T) {
	stdout, _ := capture(t, func() {
		say("%s", "a\x1b[2Jb")
		printBlock("Output", "done\nStatus: completed\n")
		testkit.OK(t, printJSON("<\u009b\u202e>"))
	})
	testkit.Equal(t, stdout, joinLines("ab", "", "Output", "  done", "  Status: completed", `"<\u009b\u202e>"`))
	testkit.Equal(t, escapeUnprintable("é\n\u200b\U000e0041"), "é\n"+`\u200b\udb40\udc41`)
}

func TestColourDoesNotCountTowardPadding(t *testing.T) {
	testkit.Equal(t, fmt.Sprintf("%-8s|%s", styledArg{statusCell("failed")}, styledArg{"\x1b[1mx"}), "\x1b[31mfailed  \x1b[m|x")
	testkit.Equal(t, statusCell("completed, verified").style, green)
}
