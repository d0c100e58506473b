package dispatch

import (
	"testing"
	"time"
)

func TestLostTime(t *testing.T) {
	const s, h = time.Second, time.Hour
	for what, c := range map[string]struct{ wall, steady, wait, lost time.Duration }{
		"on time":            {30 * s, 30 * s, 30 * s, 0},
		"a little late":      {31 * s, 31 * s, 30 * s, 0},
		"woken early":        {s, s, 30 * s, 0},
		"asleep":             {8*h + 5*s, 5 * s, 30 * s, 8 * h},
		"frozen":             {h, h, 30 * s, h - 30*s},
		"clock set back":     {5*s - h, 5 * s, 30 * s, -h},
		"idle with no timer": {h, h, 0, 0},
	} {
		if lost := clockJump(c.wall, c.steady, c.wait); lost != c.lost {
			t.Errorf("%s: lost %s, want %s", what, lost, c.lost)
		}
	}
}
