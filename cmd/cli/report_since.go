package cli

import (
	"strconv"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/text"
)

var (
	agePattern = text.LazyRegexp(`^(\d{1,5}(?:\.\d+)?) ?(m|mins?|minutes?|h|hours?|d|days?|w|weeks?)(?: ago)?$`)
	ageUnits   = map[byte]time.Duration{'m': time.Minute, 'h': time.Hour, 'd': 24 * time.Hour, 'w': 7 * 24 * time.Hour}

	clockLayouts = []string{"15:04", "15:04:05", "3pm", "3 pm", "3:04pm", "3:04 pm"}
	dateLayouts  = []string{time.RFC3339, "2006-1-2", "2006-1-2 15:04", "2006-1-2T15:04", "2006-1-2 15:04:05", "2006-1-2T15:04:05", "2006/1/2", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"}
)

// parseSince reads a time in the past, in now's time zone. A time of day or a weekday is the latest such. It returns the zero time for "".
func parseSince(value string, now time.Time) (time.Time, error) {
	words := strings.Join(strings.Fields(strings.ToLower(strings.ReplaceAll(value, ",", " "))), " ")
	if words == "" {
		return time.Time{}, nil
	}
	at, ok := parsePast(words, now)
	switch {
	case !ok:
		return at, usagef("--since must be a time ago such as 12h or 7d, yesterday, a weekday, a time of day such as 18:00, or a date such as 2026-01-31, not %q", value)
	case at.After(now):
		return at, usagef("--since %s is in the future", value)
	}
	return at, nil
}

func parsePast(words string, now time.Time) (time.Time, bool) {
	if match := agePattern().FindStringSubmatch(words); match != nil {
		count, _ := strconv.ParseFloat(match[1], 64) // the pattern has checked it
		return now.Add(-time.Duration(min(count*float64(ageUnits[match[2][0]]), 1<<62))), true
	} else if age, err := time.ParseDuration(words); err == nil && age > 0 {
		return now.Add(-age), true
	}
	for _, layout := range dateLayouts {
		if at, err := time.ParseInLocation(layout, strings.ToUpper(words), now.Location()); err == nil {
			return at, true
		}
	}
	first, rest, _ := strings.Cut(words, " ")
	back, named := daysBack(first, now)
	if !named {
		rest = words
	} else if rest == "" {
		rest = "0:00"
	}
	for _, layout := range clockLayouts {
		if clock, err := time.Parse(layout, rest); err == nil {
			at := time.Date(now.Year(), now.Month(), now.Day()-back, clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
			if !named && at.After(now) {
				at = at.AddDate(0, 0, -1)
			}
			return at, true
		}
	}
	return time.Time{}, false
}

// daysBack returns how many days ago a named day was.
func daysBack(name string, now time.Time) (days int, ok bool) {
	for days := range 7 {
		weekday := strings.ToLower(now.AddDate(0, 0, -days).Weekday().String())
		if name == weekday || name == weekday[:3] || name == "today" || name == "yesterday" && days == 1 {
			return days, true
		}
	}
	return 0, false
}
