package plan_test

import (
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/workflows/plan"
)

func TestTimetables(t *testing.T) {
	for _, c := range []struct{ cron, zone, start, want string }{
		{"@every 90m", "UTC", "2026-06-01T00:10:00Z", "06-01 01:40, 06-01 03:10"},
		{"0 9 * * 7", "UTC", "2026-06-01T00:00:00Z", "06-07 09:00, 06-14 09:00"},
		{"0 9 * * 6-7", "UTC", "2026-06-01T00:00:00Z", "06-06 09:00, 06-07 09:00"},
		{"30 2 * * *", "Europe/Berlin", "2026-03-28T12:00:00Z", "03-29 01:00, 03-30 00:30"}, // the clocks skip 2:30
		{"30 2 * * *", "Europe/Berlin", "2026-10-24T12:00:00Z", "10-25 00:30, 10-26 01:30"}, // they show it twice
		{"30 * * * *", "Europe/Berlin", "2026-10-25T00:00:00Z", "10-25 00:30, 10-25 01:30"},
	} {
		start, err := time.Parse(time.RFC3339, c.start)
		testkit.OK(t, err)
		times, err := plan.ParseCron(c.cron, c.zone, start)
		testkit.OK(t, err)
		first := times.Next(start)
		testkit.Equal(t, first.Format("01-02 15:04, ")+times.Next(first).Format("01-02 15:04"), c.want)
	}
}

func TestInvalidTimetablesAreRefused(t *testing.T) {
	for cron, want := range map[string]string{
		"@every 10ms": "a second or more", "@every 5000": "with its unit", "TZ=UTC 0 0 * * *": "as timezone", "* * *": "five fields", "0 0 30 2 *": "no date",
	} {
		_, err := plan.ParseCron(cron, "UTC", time.Now())
		testkit.Fails(t, err, want)
	}
	_, err := plan.ParseCron("@daily", "Mars/Olympus", time.Now())
	testkit.Fails(t, err, "no time zone")
}
