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

// maxHeartbeatInterval bounds the time between heartbeats, since a cancellation arrives as the answer to one.
const maxHeartbeatInterval = 2 * time.Second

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

// poll returns a poller of a queue: current if that still works, and else a new one. It runs places activities at once, or any number for 0.
func (w *worker) poll(current *poller, queue string, places int) (*poller, error) {
	name := queueName(w.daemonSettings.Load().Prefix, queue)
	if current != nil && current.queue == name && !current.failed.Load() {
		return current, nil
	}
	p := &poller{queue: name}
	p.Worker = sdkworker.New(w.connection.Client, name, sdkworker.Options{
		Identity: w.self.Name, MaxConcurrentActivityExecutionSize: places, DisableWorkflowWorker: true, WorkerStopTimeout: maxActivityTime,
		OnFatalError: func(error) { p.failed.Store(true) },
	})
	p.RegisterActivityWithOptions(w.activity, activity.RegisterOptions{Name: activityName})
	if err := p.Start(); err != nil {
		return current, fault.Wrap(err, "cannot poll the queue %s", name)
	}
	w.stopping.Go(current.stop)
	return p, nil
}

// activity makes one attempt. It never fails, since an error would enter Temporal's history: an attempt that ends with no report is a lost one.
func (w *worker) activity(task context.Context, id string) error {
	log, info := w.log.With(zap.String("attempt", id)), activity.GetInfo(task)
	ctx, interrupt := context.WithCancelCause(w.attemptsCtx)
	defer interrupt(nil)
	// leased ends once Temporal has given the attempt up, and a little later so has the daemon.
	leased, lose := context.WithCancel(w.reportsCtx)
	var beating sync.WaitGroup
	defer beating.Wait()
	defer lose()
	beating.Go(func() {
		interrupt(w.sendHeartbeats(leased, info, interrupt))
		lose()
	})

	ref := cluster.AttemptRef{WorkerRef: w.ref(), AttemptID: id}
	request, err := w.take(ctx, ref, info.HeartbeatTimeout)
	if err != nil {
		log.Warn("cannot fetch an attempt", zap.Error(err))
		return nil
	}
	// An attempt that has been stopped has one more leaseTime in which to get its report through.
	graceCtx, giveUp := context.WithCancel(leased)
	defer giveUp()
	defer context.AfterFunc(ctx, func() {
		sleep(graceCtx, info.HeartbeatTimeout)
		giveUp()
	})()
	host := cluster.RemoteHost(func(ctx context.Context, hostCall cluster.HostCall) (result json.RawMessage, err error) {
		in := cluster.ReportRequest{AttemptRef: ref}
		if in.Parcel, err = cluster.Pack(hostCall); err == nil {
			result, err = call[json.RawMessage](ctx, w.daemon, "fleet/report", in)
		}
		if isRefusal(err) {
			interrupt(err)
		}
		return result, err
	})
	w.runner.RunAndReport(ctx, graceCtx, &request, host, log)
	return nil
}

// take gives a daemon that is restarting one leaseTime to come back.
func (w *worker) take(ctx context.Context, ref cluster.AttemptRef, leaseTime time.Duration) (attempt.Request, error) {
	graceCtx, cancel := context.WithTimeout(ctx, leaseTime)
	defer cancel()
	for {
		// Not cut off by graceCtx, or an attempt could be taken and never made.
		asking, done := context.WithTimeout(w.reportsCtx, time.Minute)
		request, err := call[attempt.Request](asking, w.daemon, "fleet/take", ref)
		done()
		if err == nil || fault.Is(err, fault.Conflict) || !sleep(graceCtx, retryDelay) {
			return request, err
		}
	}
}

// sendHeartbeats sends heartbeats until ctx ends, and passes on a cancellation. It returns why, if Temporal has given the activity up or may have.
// The SDK's own heartbeats would end the attempt at the first that fails.
func (w *worker) sendHeartbeats(ctx context.Context, info activity.Info, cancel context.CancelCauseFunc) error {
	for lastContact := time.Now(); sleep(ctx, min(info.HeartbeatTimeout/cluster.HeartbeatsPerLease, maxHeartbeatInterval)); {
		sent := time.Now()
		limited, done := context.WithDeadline(ctx, lastContact.Add(info.HeartbeatTimeout))
		err := w.connection.RecordActivityHeartbeat(limited, info.TaskToken)
		done()
		_, unknown := errors.AsType[*serviceerror.NotFound](err)
		switch {
		case temporal.IsCanceledError(err):
			cancel(errors.New("it was told to stop"))
			fallthrough
		case err == nil:
			lastContact = sent
		case unknown || time.Since(lastContact) >= info.HeartbeatTimeout:
			return errors.New("its worker lost touch with Temporal")
		}
	}
	return nil
}
