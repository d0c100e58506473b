package report_test

import (
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/report"
)

func TestTheLatestStretchOfWork(t *testing.T) {
	evening := time.Date(2026, time.January, 30, 22, 0, 0, 0, time.UTC)
	type activity struct{ created, at float64 } // in hours from the evening
	hourly := []activity{}
	for h := range 72 {
		hourly = append(hourly, activity{float64(h), float64(h)})
	}
	for name, c := range map[string]struct {
		history []activity
		want    float64
	}{
		"across midnight, and not the afternoon": {[]activity{{-6, -6}, {-6, -5}, {0, 0}, {1.5, 1.5}, {1.5, 3}}, 0},
		"with an answer in the morning":          {[]activity{{0, 0}, {0, 2}, {0, 10}}, 0},
		"with an answer after the weekend":       {[]activity{{0, 0}, {0, 2}, {0, 60}}, 0},
		"new work in the morning":                {[]activity{{0, 0}, {0, 2}, {10, 10}}, 10},
		"not back to a task that is a month old": {[]activity{{-720, -720}, {0, 0}, {-720, 1}}, 0},
		"a day of a schedule that never stops":   {hourly, 47},
	} {
		t.Run(name, func(t *testing.T) {
			at := func(hours float64) time.Time { return evening.Add(time.Duration(hours * float64(time.Hour))) }
			testkit.OK(t, storetest.SQLite(t).Write(t.Context(), func(tx *store.Tx) error {
				for _, a := range c.history {
					tx.Now = at(a.at)
					testkit.OK(t, events.Append(tx, "task:started", store.FirstIDAt("task", at(a.created)), struct{}{}))
				}
				tx.Now = at(100)
				testkit.OK(t, events.Append(tx, "task:dismissed", store.FirstIDAt("task", evening), struct{}{}))
				since, err := report.LatestPeriod(tx)
				testkit.Equal(t, since.Sub(evening).Hours(), c.want)
				return err
			}))
		})
	}
}
