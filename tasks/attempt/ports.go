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

// runCheckInTurn runs a check beside those of other attempts, and again alone if it fails there. run is given where to copy its output.
func (a *Attempt) runCheckInTurn(ctx context.Context, run func(context.Context, io.Writer) (proc.Result, error)) (proc.Result, error) {
	if sandbox.From(ctx) == nil {
		return run(ctx, a.log)
	}
	if sandbox.Supported().Ports && a.ports.withChecks.Load() > 1 {
		restore, err := a.checkpoint(ctx)
		if err != nil {
			return proc.Result{}, err
		}
		// It is stopped at a refused port, since it might wait for its server for ever.
		limited, stop := context.WithCancel(sandbox.With(ctx, sandbox.From(ctx).Changed(func(p *sandbox.Policy) { p.OnlyPort = a.port })))
		defer stop()
		result, err := a.takingPlaces(ctx, 1, func() (proc.Result, error) {
			return run(limited, io.MultiWriter(a.log, &sandbox.Refusals{OnBind: stop}))
		})
		if err != nil || ctx.Err() != nil || result.StatusCode == 0 && limited.Err() == nil {
			return result, err
		}
		if err := restore(); err != nil {
			return result, fmt.Errorf("cannot undo what a check changed, to run it again: %w", err)
		}
		fmt.Fprintln(a.log, "verify: once more and alone, since beside other checks it may listen only on $CLAUDE_FLOW_PORT")
	}
	return a.takingPlaces(ctx, allPlaces, func() (proc.Result, error) { return run(ctx, a.log) })
}

// checkpoint returns what undoes a check's changes to the worktree. A check such as a formatter mends the files as it fails,
// and would pass the second time on files that the commit does not have.
func (a *Attempt) checkpoint(ctx context.Context) (restore func() error, err error) {
	if a.worktree == nil { // in the root, the files are the work
		return func() error { return nil }, nil
	}
	return a.worktree.Checkpoint(ctx)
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
