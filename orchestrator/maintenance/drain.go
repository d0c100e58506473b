package maintenance

import (
	"context"
	"sync"
	"time"
)

// drainTimeout is how long a stop waits for a service to handle the events that have come.
const drainTimeout = 2 * time.Second

// startDraining runs a service until stop is called, even if ctx ends first.
// stop ends waiting at once, so that the service waits for no more events. It ends running after drainTimeout, which kills what still runs.
func startDraining(ctx context.Context, service func(waiting, running context.Context)) (stop func()) {
	running, kill := context.WithCancel(context.WithoutCancel(ctx))
	waiting, stopWaiting := context.WithCancel(running)
	var loop sync.WaitGroup
	loop.Go(func() { service(waiting, running) })
	return func() {
		defer kill()
		defer time.AfterFunc(drainTimeout, kill).Stop()
		stopWaiting()
		loop.Wait()
	}
}
