package fleet

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/internal/version"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// lastWord is how long a worker that is stopping tries to deliver the reports of the attempts that it interrupted.
const lastWord = 10 * time.Second

// worker takes attempts from Temporal, and carries them out in its own clone.
type worker struct {
	self     cluster.Node
	daemon   *mcp.Client
	runner   *attempt.Runner
	runtimes *runtimes.Set
	link     *link
	log      *zap.Logger
	terms    atomic.Pointer[cluster.WorkerSettings]

	// working ends when running attempts are to be interrupted, and living when their reports are given up.
	working, living context.Context
	// pool polls the queue of the workers with its runtimes, and own the one for the children of its attempts.
	pool, own *poller
	retired   sync.WaitGroup
	// heard is when the daemon last took the worker's word.
	heard time.Time
}

// Work runs a worker until ctx ends. Its attempts then get orchestrator.shutdownTimeout, or until hurry ends.
// runner needs only its project, whose state folder is the worker's own, its settings, its environment and the daemon's URL.
func Work(ctx, hurry context.Context, runner *attempt.Runner, daemon *mcp.Client, places int, log *zap.Logger) (err error) {
	w := &worker{daemon: daemon, runner: runner, runtimes: runtimes.New(runner.Project.Root, runner.Environ, nil), log: log}
	runner.Repo, runner.Driver = checkout.Open(runner.Project, runner.Environ), w.runtimes.Driver
	if w.self, err = cluster.Identify(runner.Project, cluster.Worker); err != nil {
		return err
	}
	w.self.Places = places
	if err := w.prepare(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	settings := runner.Settings.Get().Fleet.Temporal
	settings.Namespace = w.terms.Load().Namespace
	if w.link, err = newLink(settings, runner.Project.Root); err != nil {
		return err
	}
	defer w.link.Close()
	w.link.watch(log, func() error { return nil }, func() {})
	defer w.link.watching.Wait()
	defer w.link.stop()

	working, interrupt := context.WithCancelCause(context.Background())
	living, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	w.working, w.living = working, living
	w.attend(ctx, w.stand)

	log.Info("stopping, once the running attempts have ended")
	patience, cancel := context.WithTimeout(hurry, w.terms.Load().ShutdownTime)
	defer cancel()
	context.AfterFunc(patience, func() {
		interrupt(errors.New("its worker was stopped"))
		pause(living, lastWord)
		giveUp()
	})
	w.drain()
	return nil
}

// attend calls renew several times in each term, until ctx ends.
func (w *worker) attend(ctx context.Context, renew func(context.Context) error) {
	for failing := false; ctx.Err() == nil; {
		err, wait := renew(ctx), w.terms.Load().LeaseTime/cluster.Beats
		if err != nil && !failing && ctx.Err() == nil {
			w.log.Error("cannot take work, and will keep trying", zap.Error(err))
		} else if err == nil && failing {
			w.log.Info("taking work again")
		}
		if failing = err != nil; failing {
			wait = retry
		}
		pause(ctx, wait)
	}
}

// stand offers the worker's places, and polls the queue that its runtimes now put it on.
func (w *worker) stand(ctx context.Context) (err error) {
	w.self.Problem = ""
	if trouble := w.link.Err(); trouble != nil {
		w.self.Problem = text.Line(trouble.Error(), 300)
		return errors.Join(trouble, w.join(ctx, "draining"))
	}
	if err := w.join(ctx, "ready"); err != nil {
		if refused(err) || time.Since(w.heard) > w.terms.Load().LeaseTime { // or it would take attempts that others could make
			w.retired.Go(w.pool.stop)
			w.pool = nil
		}
		return err
	}
	was := w.pool
	if w.own, err = w.poll(w.own, w.self.ID, 0); err == nil {
		w.pool, err = w.poll(w.pool, w.terms.Load().Queue, w.self.Places)
	}
	if err == nil && w.pool != was {
		w.log.Info("ready", zap.String("worker", w.self.ID), zap.Strings("runtimes", w.self.Runtimes), zap.Int("places", w.self.Places))
	}
	return err
}

// drain waits for the running attempts, whose children it still takes.
func (w *worker) drain() {
	ctx, drained := context.WithCancel(context.Background())
	go func() {
		defer drained()
		w.pool.stop()
		w.retired.Wait()
		w.own.stop()
	}()
	w.attend(ctx, func(ctx context.Context) error { return w.join(ctx, "draining") })
	if err := w.join(context.Background(), "gone"); err != nil {
		w.log.Warn("cannot tell the daemon that the worker has left", zap.Error(err))
	}
}

// join tells the daemon the worker's state, and puts its terms in force.
func (w *worker) join(ctx context.Context, state string) error {
	ctx, cancel := context.WithTimeout(ctx, lastWord)
	defer cancel()
	if w.terms.Load() != nil {
		w.self.Runtimes = w.runtimes.Present()
	}
	terms, err := call[cluster.WorkerSettings](ctx, w.daemon, "fleet/join", cluster.JoinRequest{
		WorkerRef: w.ref(), State: state, Name: w.self.Name, Runtimes: w.self.Runtimes, Places: w.self.Places, Problem: w.self.Problem,
	})
	if err != nil {
		return err
	}
	settings := *w.runner.Settings.Get()
	settings.Runtimes, settings.Orchestrator = terms.Runtimes, config.Orchestrator{PassEnv: terms.PassEnv}
	settings.Hide(terms.Secrets)
	apply, err := w.runtimes.Prepare(&settings)
	if err != nil {
		return err
	}
	apply()
	w.runner.Settings.Set(&settings)
	w.terms.Store(&terms)
	w.heard = time.Now()
	return nil
}

func (w *worker) ref() cluster.WorkerRef {
	return cluster.WorkerRef{WorkerID: w.self.ID, Version: version.String()}
}

// refused reports whether the daemon has said no, as it would again.
func refused(err error) bool {
	return err != nil && !fault.Is(err, fault.Unavailable) && !fault.Is(err, fault.Internal)
}

// call returns what is in the parcel that a method answers with. Any failure that may pass is Unavailable.
func call[T any](ctx context.Context, daemon *mcp.Client, method string, params any) (answer T, err error) {
	var out cluster.Parcel
	if err = daemon.Call(ctx, method, params, &out); err == nil {
		return cluster.Unpack[T](out.Parcel)
	}
	refusal, _ := errors.AsType[*mcp.Error](err)
	kind := fault.Kind(cmp.Or(refusal, &mcp.Error{}).Kind)
	if kind == "" || kind == fault.RateLimited {
		kind = fault.Unavailable
	}
	return answer, fault.New(kind, "%v", err)
}
