package plan

import (
	"cmp"
	"strings"
	"time"
	_ "time/tzdata" // a container may have none

	"github.com/robfig/cron/v3"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/text"
)

// Cron gives the times of a schedule.
type Cron struct {
	Zone *time.Location
	// spec is nil for @every, which repeats at the interval every from start.
	spec  *cron.SpecSchedule
	every time.Duration
	start time.Time
}

// ParseCron parses a cron line. An @every interval counts from start.
func ParseCron(line, timezone string, start time.Time) (t Cron, err error) {
	if t.Zone, err = time.LoadLocation(cmp.Or(timezone, "Local")); err != nil {
		return t, fault.New(fault.Invalid, "there is no time zone %q; give one such as Europe/Berlin or UTC", text.FirstLine(timezone, 60))
	}
	line = strings.ToLower(strings.Join(strings.Fields(line), " "))
	if interval, ok := strings.CutPrefix(line, "@every "); ok {
		var every schema.Duration
		if every.UnmarshalJSON([]byte(interval)) != nil || every.Std() < time.Second || interval[len(interval)-1] <= '9' {
			return t, fault.New(fault.Invalid, "@every needs a time of a second or more, with its unit, such as @every 90m")
		}
		t.every, t.start = every.Std(), start
		return t, nil
	}
	if strings.Contains(line, "=") {
		return t, fault.New(fault.Invalid, "give the time zone as timezone, and not in cron")
	}
	if fields := strings.Fields(line); len(fields) == 5 {
		fields[4] = loneSunday().ReplaceAllString(rangeToSunday().ReplaceAllString(fields[4], "$1-6,0$2"), "${1}0$2")
		line = strings.Join(fields, " ")
	}
	parsed, err := cron.ParseStandard(line)
	t.spec, _ = parsed.(*cron.SpecSchedule)
	if t.spec == nil {
		return t, fault.New(fault.Invalid, `cron must be five fields (minute, hour, day, month, weekday) such as "30 2 * * *", or @daily or @every 1h: %v`, err)
	}
	if t.Next(start).IsZero() {
		return t, fault.New(fault.Invalid, "%q names no date that comes", line)
	}
	return t, nil
}

// The parser knows Sunday only as 0, and not as 7.
var rangeToSunday, loneSunday = text.LazyRegexp(`([0-6])-7(,|$)`), text.LazyRegexp(`(^|,)7(,|$)`)

const allHours = 1<<24 - 1

// Next returns the first scheduled time after the given one, or the zero time.
//
// Across daylight saving changes a time of day fires once a day: when the clocks first show it, or when they jump over it.
// A schedule that names every hour follows elapsed time.
func (t Cron) Next(after time.Time) time.Time {
	if t.spec == nil {
		return t.start.Add((max(0, after.Sub(t.start))/t.every + 1) * t.every)
	} else if t.spec.Hour&allHours == allHours {
		return t.spec.Next(after.In(t.Zone)).UTC()
	}
	for wall := t.spec.Next(t.wallClock(after)); !wall.IsZero(); wall = t.spec.Next(wall) {
		if at := t.instant(wall); at.After(after) {
			return at.UTC()
		}
	}
	return time.Time{}
}

// wallClock returns what the zone's clocks show, as a time in UTC, where no hour is missing or repeated.
func (t Cron) wallClock(at time.Time) time.Time {
	_, offset := at.In(t.Zone).Zone()
	return at.UTC().Add(time.Duration(offset) * time.Second)
}

// instant returns when the zone's clocks first show a wall time, or a later one.
func (t Cron) instant(wall time.Time) time.Time {
	for from := wall.Add(-24 * time.Hour).In(t.Zone); ; {
		at := from.Add(max(0, wall.Sub(t.wallClock(from))))
		_, change := from.ZoneBounds()
		if !change.After(from) || at.Before(change) { // with no change to come, ZoneBounds may give one that is past
			return at
		}
		from = change
	}
}
