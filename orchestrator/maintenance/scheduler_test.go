package maintenance_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/orchestrator/maintenance"
	"github.com/claudeflow/claude-flow/workflows/plan"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// clock drives a schedule through time. Each tick is made by a new Scheduler, as after a restart.
type clock struct {
	t     *testing.T
	db    *store.DB
	rules *lifecycle.Rules
	now   time.Time
	runs  int
}

func newClock(t *testing.T, db *store.DB, timing runs.ScheduleSpec, start string) *clock {
	t.Helper()
	now, err := time.Parse(time.RFC3339, start)
	testkit.OK(t, err)
	schedule, err := runs.NewSchedule(timing, "w.yaml", now)
	testkit.OK(t, err)
	testkit.OK(t, db.Write(t.Context(), schedule.Save))
	return &clock{t: t, db: db, now: now, rules: lifecycle.New(config.NewLive(config.Default()), nil, nil, cluster.Topology{})}
}

// tick returns how many runs it started.
func (c *clock) tick(after time.Duration) (started int) {
	c.t.Helper()
	c.now = c.now.Add(after)
	s := &maintenance.Scheduler{DB: c.db, Rules: c.rules, Plan: func(context.Context, *runs.ScheduleRow) (*plan.Plan, lifecycle.Origin, error) {
		source, _ := schema.Parse([]byte(`{"name":"w","tasks":[{"id":"a","command":"true"}]}`))
		plan, err := plan.New(source, plan.Request{Source: "w.yaml"})
		return plan, lifecycle.Origin{}, err
	}}
	_, err := s.Tick(c.t.Context(), c.now)
	testkit.OK(c.t, err)
	before := c.runs
	testkit.OK(c.t, c.db.Read(c.t.Context(), func(tx *store.Tx) (err error) {
		_, c.runs, err = runs.List(tx, store.Page{Limit: 1})
		return err
	}))
	return c.runs - before
}

func (c *clock) endRuns() {
	c.t.Helper()
	testkit.OK(c.t, c.db.Write(c.t.Context(), func(tx *store.Tx) error {
		rows, _, err := runs.List(tx, store.Page{})
		for _, run := range rows {
			err = errors.Join(err, lifecycle.CancelRun(tx, run))
		}
		return err
	}))
}

func TestDaylightSavingNights(t *testing.T) {
	for _, c := range []struct{ cron, zone, start, want string }{
		{"30 2 * * *", "Europe/Berlin", "2026-03-27T12:00:00Z", "28 02:30+01 29 03:00+02 30 02:30+02"},
		{"30 2 * * *", "Europe/Berlin", "2026-10-23T12:00:00Z", "24 02:30+02 25 02:30+02 26 02:30+01"},
		{"30 2 * * *", "America/New_York", "2026-03-06T12:00:00Z", "07 02:30-05 08 03:00-04 09 02:30-04"},
		{"30 1 * * *", "America/New_York", "2026-10-30T12:00:00Z", "31 01:30-04 01 01:30-04 02 01:30-05"},
		{"@daily", "America/Santiago", "2026-09-04T12:00:00Z", "05 00:00-04 06 01:00-03 07 00:00-03"},
		{"30 2 * * *", "Europe/Berlin", "2040-12-29T12:00:00Z", "30 02:30+01 31 02:30+01 01 02:30+01"}, // past the end of the zone's table
		{"0,30 2 29 3 *", "Europe/Berlin", "2026-03-27T12:00:00Z", "29 03:00+02"},
	} {
		storetest.Each(t, func(t *testing.T, db *store.DB) {
			clock := newClock(t, db, runs.ScheduleSpec{Cron: c.cron, Timezone: c.zone, Overlap: "allow", CatchUp: new(false)}, c.start)
			zone, err := time.LoadLocation(c.zone)
			testkit.OK(t, err)
			var fired []string
			for range 3 * 48 {
				for range clock.tick(30 * time.Minute) {
					fired = append(fired, clock.now.In(zone).Format("02 15:04-07"))
				}
			}
			testkit.Equal(t, strings.Join(fired, " "), c.want)
		})
	}
}

func TestAnHourlyScheduleFollowsRealTime(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		c := newClock(t, db, runs.ScheduleSpec{Cron: "@hourly", Timezone: "Europe/Berlin", Overlap: "allow"}, "2026-10-24T22:00:00Z")
		for range 5 {
			testkit.Equal(t, c.tick(time.Hour), 1)
		}
	})
}

func TestDowntimeAndRestarts(t *testing.T) {
	for catchUp, want := range map[bool]int{true: 1, false: 0} {
		for _, cron := range []string{"0 */6 * * *", "@every 6h"} {
			storetest.Each(t, func(t *testing.T, db *store.DB) {
				c := newClock(t, db, runs.ScheduleSpec{Cron: cron, Timezone: "UTC", Overlap: "allow", CatchUp: &catchUp}, "2026-06-01T00:00:00Z")
				testkit.Equal(t, c.tick(25*time.Hour), want)
				testkit.Equal(t, []int{c.tick(0), c.tick(5 * time.Hour), c.tick(0), c.tick(-time.Hour), c.tick(time.Hour)}, []int{0, 1, 0, 0, 0})
				testkit.Equal(t, c.tick(24*time.Hour+time.Second), 1) // the newest of those is on time
			})
		}
	}
}

func TestOverlap(t *testing.T) {
	for overlap, want := range map[string][]int{"skip": {1, 0, 0, 0, 0}, "queue": {1, 0, 0, 1, 0}, "allow": {1, 1, 1, 0, 0}} {
		storetest.Each(t, func(t *testing.T, db *store.DB) {
			c := newClock(t, db, runs.ScheduleSpec{Cron: "@every 1h", Overlap: overlap}, "2026-06-01T00:00:00Z")
			started := []int{c.tick(time.Hour), c.tick(time.Hour), c.tick(time.Hour)}
			for range 2 {
				c.endRuns()
				started = append(started, c.tick(time.Minute))
			}
			testkit.Equal(t, started, want)
		})
	}
}
