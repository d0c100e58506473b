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

// reportTimeout is how long a worker that is stopping tries to deliver the reports of the attempts that it interrupted.
const reportTimeout = 10 * time.Second

// worker takes attempts from Temporal, and runs them in its own clone.
type worker struct {
	self           cluster.Node
	daemon         *mcp.Client
	runner         *attempt.Runner
	runtimes       *runtimes.Set
	connection     *connection
	log            *zap.Logger
	daemonSettings atomic.Pointer[cluster.WorkerSettings]

	// attemptsCtx ends when running attempts are to be interrupted, and reportsCtx when their reports are given up.
	attemptsCtx, reportsCtx context.Context
	// sharedQueue polls the queue of all workers with these runtimes, and ownQueue the one for the child tasks of its attempts.
	sharedQueue, ownQueue *poller
	stopping              sync.WaitGroup
	// lastContact is when the daemon last answered fleet/join.
	lastContact time.Time
}

// Work runs a worker until ctx ends. Its attempts then get orchestrator.shutdownTimeout, or until forceCtx ends.
// runner needs only its project, whose state folder is the worker's own, its settings, its environment and the daemon's URL.
func Work(ctx, forceCtx context.Context, runner *attempt.Runner, daemon *mcp.Client, places int, log *zap.Logger) (err error) {
	w := &worker{daemon: daemon, runner: runner, runtimes: runtimes.New(runner.Project, runner.Environ, nil), log: log}
	runner.Repo = checkout.Open(runner.Project, runner.Environ, runner.Settings.Sandbox(runner.Project, runner.Environ))
	runner.Repo.Trust, runner.Driver = runner.Trust, w.runtimes.Driver
	if w.self, err = cluster.Identify(runner.Project, cluster.Worker); err != nil {
		return err
	}
	w.self.Places = places
	if err := w.prepare(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	settings := runner.Settings.Get().Fleet.Temporal
	settings.Namespace = w.daemonSettings.Load().Namespace
	if w.connection, err = newConnection(settings, runner.Project.Root); err != nil {
		return err
	}
	defer w.connection.Close()
	w.connection.watch(log, func() error { return nil }, func() {})
	defer w.connection.watching.Wait()
	defer w.connection.stop()

	attemptsCtx, interrupt := context.WithCancelCause(context.Background())
	reportsCtx, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	w.attemptsCtx, w.reportsCtx = attemptsCtx, reportsCtx
	w.keepJoined(ctx, w.offerPlaces)

	log.Info("stopping, once the running attempts have ended")
	graceCtx, cancel := context.WithTimeout(forceCtx, w.daemonSettings.Load().ShutdownTime)
	defer cancel()
	context.AfterFunc(graceCtx, func() {
		interrupt(errors.New("its worker was stopped"))
		sleep(reportsCtx, reportTimeout)
		giveUp()
	})
	w.drain()
	return nil
}

// keepJoined calls renew several times in each leaseTime, until ctx ends.
func (w *worker) keepJoined(ctx context.Context, renew func(context.Context) error) {
	for failing := false; ctx.Err() == nil; {
		err := renew(ctx)
		wait := w.daemonSettings.Load().LeaseTime / cluster.HeartbeatsPerLease
		if err != nil && !failing && ctx.Err() == nil {
			w.log.Error("cannot take work, and will keep trying", zap.Error(err))
		} else if err == nil && failing {
			w.log.Info("taking work again")
		}
		failing = err != nil
		if failing {
			wait = retryDelay
		}
		sleep(ctx, wait)
	}
}

// offerPlaces offers the worker's places, and polls the queue that its runtimes now put it on.
func (w *worker) offerPlaces(ctx context.Context) (err error) {
	w.self.Problem = ""
	if lastErr := w.connection.Err(); lastErr != nil {
		w.self.Problem = text.FirstLine(lastErr.Error(), 300)
		return errors.Join(lastErr, w.join(ctx, "draining"))
	}
	if err := w.join(ctx, "ready"); err != nil {
		if isRefusal(err) || time.Since(w.lastContact) > w.daemonSettings.Load().LeaseTime { // stop polling, or it would take attempts that it cannot report on
			w.stopping.Go(w.sharedQueue.stop)
			w.sharedQueue = nil
		}
		return err
	}
	was := w.sharedQueue
	if w.ownQueue, err = w.poll(w.ownQueue, w.self.ID, 0); err == nil {
		w.sharedQueue, err = w.poll(w.sharedQueue, w.daemonSettings.Load().Queue, w.self.Places)
	}
	if err == nil && w.sharedQueue != was {
		w.log.Info("ready", zap.String("worker", w.self.ID), zap.Strings("runtimes", w.self.Runtimes), zap.Int("places", w.self.Places))
	}
	return err
}

// drain waits for the running attempts, whose children it still takes.
func (w *worker) drain() {
	ctx, drained := context.WithCancel(context.Background())
	go func() {
		defer drained()
		w.sharedQueue.stop()
		w.stopping.Wait()
		w.ownQueue.stop()
	}()
	w.keepJoined(ctx, func(ctx context.Context) error { return w.join(ctx, "draining") })
	if err := w.join(context.Background(), "gone"); err != nil {
		w.log.Warn("cannot tell the daemon that the worker has left", zap.Error(err))
	}
}

// join tells the daemon the worker's state, and applies the settings that it answers with.
func (w *worker) join(ctx context.Context, state string) error {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	if w.daemonSettings.Load() != nil {
		w.self.Runtimes = w.runtimes.InstalledNames()
	}
	daemonSettings, err := call[cluster.WorkerSettings](ctx, w.daemon, "fleet/join", cluster.JoinRequest{
		WorkerRef: w.ref(), State: state, Name: w.self.Name, Runtimes: w.self.Runtimes, Places: w.self.Places, Problem: w.self.Problem,
	})
	if err != nil {
		return err
	}
	settings := *w.runner.Settings.Get()
	settings.Runtimes = daemonSettings.Runtimes
	settings.Orchestrator = config.Orchestrator{PassEnv: daemonSettings.PassEnv, MaxConcurrentAgents: w.self.Places} // all that an attempt reads of it
	settings.AddSecrets(daemonSettings.Secrets)
	apply, err := w.runtimes.Prepare(&settings)
	if err != nil {
		return err
	}
	apply()
	w.runner.Settings.Set(&settings)
	w.daemonSettings.Store(&daemonSettings)
	w.lastContact = time.Now()
	return nil
}

func (w *worker) ref() cluster.WorkerRef {
	return cluster.WorkerRef{WorkerID: w.self.ID, Version: version.String()}
}

// isRefusal reports whether the daemon has refused a call, so that repeating it would not help.
func isRefusal(err error) bool {
	return err != nil && !fault.Is(err, fault.Unavailable) && !fault.Is(err, fault.Internal)
}

// call returns what is in the parcel that a method answers with. A temporary failure is Unavailable.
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
