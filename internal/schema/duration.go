package schema

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Duration is a length of time, written as text ("90s", "7d", "1d12h") or as milliseconds.
type Duration time.Duration

const maxDuration = 100 * 365 * 24 * time.Hour

// durationMark is the schema comment that identifies a Duration.
const durationMark = "duration"

// IsDuration reports whether s is the schema of a Duration.
func IsDuration(s *Schema) bool { return s.Comment == durationMark }

// Std returns d as a time.Duration.
func (d Duration) Std() time.Duration { return time.Duration(d) }

func (d Duration) String() string { return d.Std().String() }

// MarshalJSON writes d as text.
func (d Duration) MarshalJSON() ([]byte, error) { return json.Marshal(d.String()) }

// UnmarshalJSON reads either form.
func (d *Duration) UnmarshalJSON(data []byte) (err error) {
	var written Scalar
	if err := written.UnmarshalJSON(data); err != nil {
		return err
	}
	*d, err = parseDuration(string(written))
	return err
}

// MissingUnit returns a warning if a duration is written as a bare number that was hardly meant as milliseconds, and otherwise "".
// That is one below shortestLikely, or one such as 86400 that is round only as seconds.
func MissingUnit(name string, written any, shortestLikely time.Duration) string {
	number := strings.TrimSpace(fmt.Sprint(written))
	ms, err := strconv.ParseFloat(number, 64)
	d := time.Duration(ms * float64(time.Millisecond))
	roundAsSeconds := math.Mod(ms, 3600) == 0 && math.Mod(ms, 1000) != 0
	if err != nil || d <= 0 || d >= shortestLikely && !roundAsSeconds {
		return ""
	}
	return fmt.Sprintf(`%s is only %s, since a bare number is milliseconds; give %s a unit, as in "%[3]ss"`, name, d, number)
}

func parseDuration(s string) (Duration, error) {
	invalid := fmt.Errorf("%q is not %s", s, durationNote)
	s = strings.ToLower(strings.ReplaceAll(s, " ", ""))
	nanos := 0.0
	if ms, err := strconv.ParseFloat(s, 64); err == nil {
		nanos = ms * float64(time.Millisecond)
	} else {
		if days, rest, ok := strings.Cut(s, "d"); ok {
			n, err := strconv.ParseFloat(days, 64)
			if err != nil {
				return 0, invalid
			}
			nanos, s = n*float64(24*time.Hour), "0s"+rest
		}
		rest, err := time.ParseDuration(s)
		if err != nil {
			return 0, invalid
		}
		nanos += float64(rest)
	}
	if inRange := nanos >= 0 && nanos <= float64(maxDuration); !inRange { // NaN is in no range
		return 0, invalid
	}
	return Duration(nanos), nil
}
