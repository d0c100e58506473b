package dispatch

import (
	"context"
	"io"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// launch is work that has its lease. It begins only once that is on disk, so no process runs that a restart would not know of.
type launch struct {
	lease *taskdb.Lease
	// order is empty for work that a worker will fetch.
	order attempt.Order
}

// work is a launch that has begun.
type work struct {
	// revoke asks it to stop and report. abandon is for when its lease has gone, and no report would count.
	revoke, abandon context.CancelCauseFunc
	// running is true while it has processes on this machine.
	running bool
}

// begin sees a launch through in the background, for no longer than the daemon's tenure. The caller holds d.mu.
func (d *Dispatcher) begin(tenure context.Context, l *launch) {
	ctx, interrupt := context.WithCancelCause(tenure)
	w := &work{revoke: interrupt, abandon: interrupt, running: true}
	d.held[l.lease.ID] = w
	release, _ := d.Idle.Hold()
	d.attempts.Go(func() {
		defer release()
		defer d.forget(l.lease)
		defer interrupt(nil)
		log := d.Log.With(zap.String("task", l.lease.TaskID), zap.Int("attempt", l.lease.Attempt))
		ledger := d.ledger(l.lease, log)
		var transcript io.WriteCloser = d.Logs.Writer(l.lease.TaskID, l.lease.Attempt)
		if l.order.Roams {
			transcript = ledger.Log(d.living, l.order)
		}
		d.addNotes(ctx, &l.order)
		report := d.Site.Do(ctx, l.order, ledger, transcript, log)
		if err := transcript.Close(); err != nil {
			log.Warn("the attempt's log is incomplete", zap.Error(err))
		}
		d.mu.Lock()
		w.running = false
		d.mu.Unlock()
		// The work is done and only this goroutine knows it. If the daemon stops first, the lease stays, and the task runs again.
		if _, err := ledger.Insist(d.living, attempt.Update{Report: &report}); fault.Is(err, fault.Conflict) {
			log.Warn("the attempt had lost its lease, so its result does not count")
		}
	})
}

func (d *Dispatcher) forget(lease *taskdb.Lease) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.held, lease.ID)
	d.Wake()
}

// ledger returns the line of an attempt that runs here.
func (d *Dispatcher) ledger(lease *taskdb.Lease, log *zap.Logger) attempt.Ledger {
	return func(ctx context.Context, u attempt.Update) (attempt.Reply, error) {
		reply, err := d.Hear(ctx, lease.ID, "", u)
		if err != nil && ctx.Err() == nil && !fault.Is(err, fault.Conflict) {
			log.Error("cannot store what the attempt reports", zap.Error(err))
		}
		return reply, err
	}
}
