// Package idle tells when nothing has happened for a while, so that a daemon which was started on demand can stop.
//
// Whatever should keep the daemon up, such as a request, an attempt or a schedule, takes a Hold on the Timer.
// The wait begins anew when the last hold is released.
package idle

import (
	"sync"
	"time"
)

// Timer calls a function, once, when it has had no holds for some time. A nil Timer never fires.
type Timer struct {
	after func() time.Duration

	mu    sync.Mutex // guards the fields below
	holds int
	fired bool
	timer *time.Timer
}

// New returns a running Timer. after is called for the timeout each time the wait begins.
func New(after func() time.Duration, fire func()) *Timer {
	t := &Timer{after: after}
	t.timer = time.AfterFunc(after(), func() {
		t.mu.Lock()
		due := t.holds == 0 && !t.fired
		t.fired = t.fired || due
		t.mu.Unlock()
		if due {
			fire()
		}
	})
	return t
}

// Hold keeps the Timer from firing until release is called. ok is false if the Timer has already fired.
func (t *Timer) Hold() (release func(), ok bool) {
	if t == nil {
		return func() {}, true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.holds++
	t.timer.Stop()
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.holds--
		if t.holds == 0 && !t.fired {
			t.timer.Reset(t.after())
		}
	}, !t.fired
}

// Stop keeps the Timer from ever firing.
func (t *Timer) Stop() { t.Hold() }

// Holder has at most one hold on a Timer. It is for a loop that keeps the daemon up only while it has something to wait for.
type Holder struct {
	Timer   *Timer
	release func()
}

// Set takes the hold or releases it, unless that has been done.
func (h *Holder) Set(held bool) {
	switch {
	case held && h.release == nil:
		h.release, _ = h.Timer.Hold()
	case !held && h.release != nil:
		h.release()
		h.release = nil
	}
}
