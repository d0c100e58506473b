package attempt

import (
	"context"
	"time"
)

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool { return sleepUntil(ctx, time.Now().Add(d)) }

// sleepUntil is sleep until a time. If it wakes late, this process was frozen while its children ran on.
// It then sleeps one more second, so that their output and exits are seen before a limit is judged.
func sleepUntil(ctx context.Context, due time.Time) bool {
	for ; ; due = time.Now().Add(time.Second) {
		select {
		case <-time.After(time.Until(due)):
		case <-ctx.Done():
			return false
		}
		if time.Since(due) < 250*time.Millisecond {
			return true
		}
	}
}

// after sleeps and then calls do, in the background. Until then it takes no goroutine, as most attempts end first. Call wait once ctx has ended.
func after(ctx context.Context, d time.Duration, do func()) (wait func()) {
	due, done := time.Now().Add(d), make(chan struct{})
	timer := time.AfterFunc(d, func() {
		defer close(done)
		if sleepUntil(ctx, due) {
			do()
		}
	})
	return func() {
		if !timer.Stop() {
			<-done
		}
	}
}
