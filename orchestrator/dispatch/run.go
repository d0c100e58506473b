package dispatch

import (
	"context"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// grant is a lease that a pass has granted. Its work starts only once the lease is on disk, so a restart knows of every process.
type grant struct {
	lease *taskdb.Lease
	// request is empty for work that a worker will fetch.
	request attempt.Request
}

// activeWork is work under a lease that this daemon runs, or follows on a worker.
type activeWork struct {
	// revoke asks the work to stop and report. abandon is for when its lease has gone, so that no report would count.
	revoke, abandon context.CancelCauseFunc
	// running is true while it has processes on this machine.
	running bool
}

// runHere runs a granted attempt or merge in the background, for no longer than leaseCtx lasts. The caller holds d.mu.
func (d *Dispatcher) runHere(leaseCtx context.Context, g *grant) {
	ctx, interrupt := context.WithCancelCause(leaseCtx)
	work := &activeWork{revoke: interrupt, abandon: interrupt, running: true}
	d.active[g.lease.ID] = work
	release, _ := d.Idle.Hold()
	d.attempts.Go(func() {
		defer release()
		defer d.removeActive(g.lease)
		defer interrupt(nil)
		log := d.Log.With(zap.String("task", g.lease.TaskID), zap.Int("attempt", g.lease.Attempt))
		d.addNotes(ctx, &g.request)
		d.Runner.RunAndReport(ctx, d.ctx, &g.request, localHost{host{d: d, leaseID: g.lease.ID, log: log}, work}, log)
	})
}

type localHost struct {
	host
	work *activeWork
}

// Finish stops counting the work as running before its outcome is stored, so that whoever sees the task end finds the daemon idle.
func (h localHost) Finish(ctx context.Context, outcome attempt.Outcome) error {
	h.d.mu.Lock()
	h.work.running = false
	h.d.mu.Unlock()
	return h.host.Finish(ctx, outcome)
}

func (d *Dispatcher) removeActive(lease *taskdb.Lease) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.active, lease.ID)
	d.Wake()
}
