package cli

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/tasks"
)

// follower prints a job's events, and on a terminal asks about the held work that stops it.
type follower struct {
	app    *app
	client caller
	job    job
	events <-chan mcp.Event
	// canAsk reports whether a person is at the terminal.
	canAsk func() bool

	// status has not ended if the events did first, or if held is set.
	status tasks.Status
	// held is the work that the job was left waiting for, and shownApprovalID the piece that the person has just seen.
	held            []tasks.Held
	shownApprovalID string
	// awaitsForge says that the job was left waiting for someone to act there.
	awaitsForge bool
}

// readEvents passes on a subscription's events until it ends, or ctx does.
func readEvents(ctx context.Context, subscription *mcp.Subscription) <-chan mcp.Event {
	events := make(chan mcp.Event)
	go func() {
		defer close(events)
		for event, err := subscription.Next(); err == nil; event, err = subscription.Next() {
			select {
			case events <- event:
			case <-ctx.Done():
				return
			}
		}
	}()
	return events
}

// follow returns when the job has ended or is left waiting, or its events end. Ctrl-C cancels the job, and following goes on until it has ended.
func (f *follower) follow(ctx context.Context) {
	defer f.cancelOnInterrupt(ctx)()
	for {
		stop := f.job.showProgress()
		f.handleEventsUntil(nil, func() bool {
			f.held = f.heldWork(ctx)
			f.awaitsForge = ctx.Err() == nil && f.job.awaitsForge(ctx)
			return f.held != nil || f.awaitsForge
		})
		stop()
		if f.held == nil || !f.canAsk() || !f.ask(ctx) || f.status.Ended() {
			return
		}
	}
}

// heldWork returns nil after Ctrl-C, since the job is then about to end.
func (f *follower) heldWork(ctx context.Context) []tasks.Held {
	held, err := f.job.heldWork(ctx)
	if err != nil || ctx.Err() != nil { // a lost daemon is reported when its events end
		return nil
	}
	return held
}

// ask asks about the first piece of held work, and reports whether to go on following.
func (f *follower) ask(ctx context.Context) (goOn bool) {
	q := startQuestion(ctx, f.client, f.held[0])
	isStillHeld := func() bool {
		return slices.ContainsFunc(f.heldWork(ctx), func(h tasks.Held) bool { return h.ApprovalID == q.held.ApprovalID })
	}
	f.handleEventsUntil(q.done, func() bool { return !isStillHeld() })
	q.close()
	if q.err != nil {
		f.app.printError(q.err)
	}
	if (q.left || q.err != nil) && isStillHeld() {
		if q.left {
			f.shownApprovalID = q.held.ApprovalID
		}
		return false
	}
	f.held = nil
	return true
}

// handleEventsUntil returns when the job or its events end, done is closed, or check is true.
// check asks the daemon, so it is called only at the start and after events, at most once in a pollInterval.
func (f *follower) handleEventsUntil(done <-chan struct{}, check func() bool) {
	due := time.After(pollInterval)
	for !f.status.Ended() {
		select {
		case event, open := <-f.events:
			if !open {
				return
			}
			f.status = f.job.handleEvent(event)
			if due == nil {
				due = time.After(pollInterval)
			}
		case <-due:
			if due = nil; check() {
				return
			}
		case <-done:
			return
		}
	}
}

// cancelOnInterrupt cancels the job when ctx ends. stop waits for that call, which returns once the processes are gone.
func (f *follower) cancelOnInterrupt(ctx context.Context) (stop func()) {
	var cancelling sync.WaitGroup
	finished := make(chan struct{})
	cancelling.Go(func() {
		select {
		case <-ctx.Done():
			note("Cancelling. Ctrl-C again leaves without waiting.")
			if err := f.job.cancel(f.app.forceCtx); err != nil {
				f.app.printError(err)
			}
		case <-finished:
		}
	})
	return func() {
		close(finished)
		cancelling.Wait()
	}
}
