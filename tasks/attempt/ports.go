package attempt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/sandbox"
)

// Checks that listen on one fixed port would fail each other, or pass against another task's server.
// So a check either runs beside others and may bind only its attempt's port and port 0, or runs alone and may bind any.

const (
	// Attempts' ports are below those that systems give out for port 0.
	firstPort, portCount = 20_000, 12_000
	// allPlaces is what a check that runs alone takes of ports.places, where any other takes one.
	allPlaces = 1 << 20
)

// ports is what a Runner's attempts share.
type ports struct {
	reserved sync.Map
	places   *semaphore.Weighted
	// withChecks counts the running attempts that have checks to run in a sandbox.
	withChecks atomic.Int32
}

// reserve returns a port that nothing listens on, and that no other attempt has.
func (p *ports) reserve() (port int, release func(), err error) {
	for range 100 {
		port := firstPort + rand.IntN(portCount)
		if _, taken := p.reserved.LoadOrStore(port, true); taken {
			continue
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			listener.Close()
			return port, func() { p.reserved.Delete(port) }, nil
		}
		p.reserved.Delete(port)
	}
	return 0, nil, errors.Join(errors.New("cannot find a free port for it"), err)
}

// runInTurn runs a check alone, or beside those of other attempts if there are any. run is given where to copy its output.
func (a *Attempt) runInTurn(ctx context.Context, alone bool, run func(context.Context, io.Writer) (proc.Result, error)) (_ proc.Result, portRefused bool, err error) {
	var result proc.Result
	switch {
	case sandbox.From(ctx) == nil:
		result, err = run(ctx, a.log)
	case alone || !sandbox.Supported().Ports || a.ports.withChecks.Load() <= 1:
		result, err = a.takingPlaces(ctx, allPlaces, func() (proc.Result, error) { return run(ctx, a.log) })
	default:
		// It is stopped at a refused port, since it might wait for its server for ever.
		limited, stop := context.WithCancel(sandbox.With(ctx, sandbox.From(ctx).Changed(func(p *sandbox.Policy) { p.OnlyPort = a.port })))
		defer stop()
		result, err = a.takingPlaces(ctx, 1, func() (proc.Result, error) {
			return run(limited, io.MultiWriter(a.log, &sandbox.Refusals{OnBind: stop}))
		})
		if portRefused = limited.Err() != nil && ctx.Err() == nil; portRefused {
			fmt.Fprintln(a.log, "verify: stopped, since beside other checks it may listen only on $CLAUDE_FLOW_PORT")
		}
	}
	return result, portRefused, err
}

func (a *Attempt) takingPlaces(ctx context.Context, n int64, run func() (proc.Result, error)) (proc.Result, error) {
	stop := a.waitedForTurn.start()
	err := a.ports.places.Acquire(ctx, n)
	stop()
	if err != nil {
		return proc.Result{}, err
	}
	defer a.ports.places.Release(n)
	return run()
}

// stopwatch adds up periods of time, the one that is running included.
type stopwatch struct {
	mu    sync.Mutex
	past  time.Duration
	since time.Time
}

func (s *stopwatch) start() (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.since = time.Now()
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.past, s.since = s.past+time.Since(s.since), time.Time{}
	}
}

func (s *stopwatch) total() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.since.IsZero() {
		return s.past
	}
	return s.past + time.Since(s.since)
}
