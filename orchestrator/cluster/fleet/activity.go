package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	sdkworker "go.temporal.io/sdk/worker"
	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/tasks/attempt"
)

// longestBeat bounds the time between heartbeats, since a cancellation arrives as the answer to one.
const longestBeat = 2 * time.Second

// poller takes activities from one queue.
type poller struct {
	sdkworker.Worker
	queue  string
	failed atomic.Bool
}

// stop returns when its activities have ended. p may be nil.
func (p *poller) stop() {
	if p != nil {
		p.Stop()
	}
}

// poll returns a poller of a queue that runs so many at once, or with 0 as many as the daemon sends. That is was, unless it no longer serves.
func (w *worker) poll(was *poller, queue string, places int) (*poller, error) {
	name := queueName(w.terms.Load().Prefix, queue)
	if was != nil && was.queue == name && !was.failed.Load() {
		return was, nil
	}
	p := &poller{queue: name}
	p.Worker = sdkworker.New(w.link.Client, name, sdkworker.Options{
		Identity: w.self.Name, MaxConcurrentActivityExecutionSize: places, DisableWorkflowWorker: true, WorkerStopTimeout: longest,
		OnFatalError: func(error) { p.failed.Store(true) },
	})
	p.RegisterActivityWithOptions(w.activity, activity.RegisterOptions{Name: activityName})
	if err := p.Start(); err != nil {
		return was, err
	}
	w.retired.Go(was.stop)
	return p, nil
}

// activity makes one attempt. It never fails, since an error would enter Temporal's history: an attempt that ends with no report is a lost one.
func (w *worker) activity(task context.Context, id string) error {
	log, info := w.log.With(zap.String("attempt", id)), activity.GetInfo(task)
	ctx, interrupt := context.WithCancelCause(w.working)
	defer interrupt(nil)
	// leased ends once Temporal has given the attempt up, and a little later so has the daemon.
	leased, lose := context.WithCancel(w.living)
	var beating sync.WaitGroup
	defer beating.Wait()
	defer lose()
	beating.Go(func() {
		interrupt(w.beat(leased, info, interrupt))
		lose()
	})

	ref := cluster.AttemptRef{WorkerRef: w.ref(), AttemptID: id}
	request, err := w.take(ctx, ref, info.HeartbeatTimeout)
	if err != nil {
		log.Warn("cannot fetch an attempt", zap.Error(err))
		return nil
	}
	// An attempt that has been stopped has one more term in which to get its report through.
	patience, giveUp := context.WithCancel(leased)
	defer giveUp()
	defer context.AfterFunc(ctx, func() {
		pause(patience, info.HeartbeatTimeout)
		giveUp()
	})()
	host := cluster.RemoteHost(func(ctx context.Context, hostCall cluster.HostCall) (result json.RawMessage, err error) {
		in := cluster.ReportRequest{AttemptRef: ref}
		if in.Parcel, err = cluster.Pack(hostCall); err == nil {
			result, err = call[json.RawMessage](ctx, w.daemon, "fleet/report", in)
		}
		if refused(err) {
			interrupt(err)
		}
		return result, err
	})
	w.runner.RunAndReport(ctx, patience, request, host, log)
	return nil
}

// take gives a daemon that is restarting a term to come back.
func (w *worker) take(ctx context.Context, ref cluster.AttemptRef, term time.Duration) (attempt.Request, error) {
	patience, cancel := context.WithTimeout(ctx, term)
	defer cancel()
	for {
		// Not cut off by patience, or an attempt could be taken and never made.
		asking, done := context.WithTimeout(w.living, time.Minute)
		request, err := call[attempt.Request](asking, w.daemon, "fleet/take", ref)
		if done(); err == nil || fault.Is(err, fault.Conflict) || !pause(patience, retry) {
			return request, err
		}
	}
}

// beat sends heartbeats until ctx ends, and passes on a cancellation. It returns why, if Temporal has given the activity up or may have.
// The SDK's own heartbeats would end the attempt at the first that fails.
func (w *worker) beat(ctx context.Context, info activity.Info, cancel context.CancelCauseFunc) error {
	for heard := time.Now(); pause(ctx, min(info.HeartbeatTimeout/cluster.Beats, longestBeat)); {
		sent := time.Now()
		limited, done := context.WithDeadline(ctx, heard.Add(info.HeartbeatTimeout))
		err := w.link.RecordActivityHeartbeat(limited, info.TaskToken)
		done()
		_, unknown := errors.AsType[*serviceerror.NotFound](err)
		switch {
		case temporal.IsCanceledError(err):
			cancel(errors.New("it was told to stop"))
			fallthrough
		case err == nil:
			heard = sent
		case unknown || time.Since(heard) >= info.HeartbeatTimeout:
			return errors.New("its worker lost touch with Temporal")
		}
	}
	return nil
}
