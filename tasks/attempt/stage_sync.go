package attempt

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

const (
	// publishTimeout bounds one try at publishing. One try is made even for an attempt that has been told to stop.
	publishTimeout = 5 * time.Minute
	// maxPublishDelay bounds the delay between tries, which doubles.
	maxPublishDelay = 30 * time.Second
)

// syncStage fetches the task's branch from wherever its last attempt ran, and publishes the new commit afterwards.
func syncStage(ctx context.Context, a *Attempt, next func(context.Context) error) error {
	if a.Branch == nil {
		return next(ctx)
	}
	localTip, err := a.Branch.Acquire(ctx)
	if err != nil {
		return a.waitIfBusy(a.checkoutFailed(err))
	}
	defer func() { a.Branch.Release(ctx, localTip) }()

	err = next(ctx)
	if a.outcome.Changes == nil {
		return a.waitIfBusy(err)
	}
	if err := a.publish(ctx); err != nil {
		a.outcome.Changes = nil
		return err
	}
	localTip = a.outcome.Changes.Commit
	return err
}

// waitIfBusy keeps something that is in the way in the user's repository, such as a stale lock file, from using up attempts.
func (a *Attempt) waitIfBusy(err error) error {
	switch {
	case !errors.Is(err, checkout.ErrBusy):
	case a.worktree == nil:
		a.outcome.Kind = NotStarted
	default: // the work is still in the worktree, and the next attempt waits to commit it
		return &tasks.Error{Kind: tasks.KindInterrupted, Message: err.Error()}
	}
	return err
}

// publish pushes the attempt's commit to the shared remote, if there is one. Until that succeeds no other
// machine can go on from the work, so it retries for as long as the attempt may last.
func (a *Attempt) publish(ctx context.Context) error {
	changes := a.outcome.Changes
	if a.Branch.SharedRemote == "" || changes.Branch == "" {
		return nil
	}
	for delay := time.Second; ; delay = min(2*delay, maxPublishDelay) {
		pushCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), publishTimeout)
		err := a.Branch.Publish(pushCtx, a.Number, changes.Commit)
		cancel()
		if err == nil {
			return nil
		}
		if leaks, found := errors.AsType[checkout.Leaks](err); found { // in the work of its parent, which it cannot mend
			a.outcome.Suspects = leaks.Digests()
			return fmt.Errorf("cannot push the work that it starts from to %s: %w", a.Branch.SharedRemote, leaks.Failure(a.Task.ID))
		}
		err = fmt.Errorf("cannot push its work to %s: %w", a.Branch.SharedRemote, err)
		callCtx, cancel := callContext()
		_ = a.host.Blocked(callCtx, a.secrets.Mask(err.Error())) // the next try says it again
		cancel()
		if !sleep(ctx, delay) {
			fmt.Fprintf(a.log, "%v\nthat is now only in the clone at %s, as the commit %.12s\n", err, a.Branch.Repo.Root(), changes.Commit)
			return err
		}
	}
}
