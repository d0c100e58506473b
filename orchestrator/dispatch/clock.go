package dispatch

import "time"

// clockTolerance is how far the clock may be from where the dispatcher expects it, before that counts as a jump.
const clockTolerance = 2 * time.Second

// clockReading is the dispatcher's last look at the clock.
type clockReading struct {
	at time.Time
	// wait is how long the dispatcher meant to sleep from then. It is zero if no timer was set, and then no jump matters.
	wait time.Duration
}

// jumpUntil returns how far the wall clock has moved since the reading, beyond the time for which the daemon was awake to see it.
func (r clockReading) jumpUntil(now time.Time) time.Duration {
	return clockJump(now.Round(0).Sub(r.at.Round(0)), now.Sub(r.at), r.wait)
}

// clockJump takes the time that has passed by the wall clock and by the monotonic one. The monotonic clock
// stands still while the machine sleeps and ignores the clock's being set, but runs on while the daemon is frozen.
func clockJump(wall, monotonic, wait time.Duration) time.Duration {
	if jump := wall - min(monotonic, wait); wait > 0 && jump.Abs() > clockTolerance {
		return jump
	}
	return 0
}
