package dispatch

import "time"

// tolerance is how far the clock may be from where the dispatcher expects it, before that counts as lost time.
const tolerance = 2 * time.Second

// vigil is the dispatcher's last look at the clock.
type vigil struct {
	at time.Time
	// wait is how long it meant to wait from then. It is zero if it had no timer, and so nothing to lose.
	wait time.Duration
}

// lost returns how much the clock has moved since, beyond the time for which the daemon was watching it.
func (v vigil) lost(now time.Time) time.Duration {
	return lostOf(now.Round(0).Sub(v.at.Round(0)), now.Sub(v.at), v.wait)
}

// lostOf takes the time that has passed by the wall clock and by the steady one. The steady
// clock stands still in a sleep and ignores the clock's being set, but runs on while the daemon is frozen.
func lostOf(wall, steady, wait time.Duration) time.Duration {
	if lost := wall - min(steady, wait); wait > 0 && lost.Abs() > tolerance {
		return lost
	}
	return 0
}
