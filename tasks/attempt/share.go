package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/tasks"
)

const (
	// pushTime bounds one try at publishing. One is made even for an attempt that has been told to stop.
	pushTime = 5 * time.Minute
	// longestPause bounds the time between tries, which doubles.
	longestPause = 30 * time.Second
)

// arrive brings the task's work to this machine, if it may be on another. leave takes away the local branch, given the commit that was published from it.
func (w *Worktree) arrive(ctx context.Context) (leave func(published string), err error) {
	if w.Share == "" {
		w.recall(ctx)
		return func(string) {}, nil
	}
	wanted := w.Bring
	if !w.Base.Live && w.Base.Remote == "" { // the base is a commit
		wanted = append([]string{w.Base.Name}, wanted...)
	}
	if err := cmp.Or(w.Repo.Salvage(ctx, w.Name, w.Branch), w.Repo.Fetch(ctx, w.Share, wanted...)); err != nil {
		return func(string) {}, err
	}
	adopted, err := w.Repo.Adopt(ctx, w.Share, w.Branch, w.Accepted)
	if err != nil {
		return func(string) {}, err
	}
	return func(published string) {
		_ = w.Repo.Drop(context.WithoutCancel(ctx), w.Branch, cmp.Or(published, adopted)) // the next to arrive tries again
	}, nil
}

// recall brings home what was done while the work was shared, and so is only on the remote. What it cannot find is missed later, as any branch that is gone.
func (w *Worktree) recall(ctx context.Context) {
	if w.Base.Remote == "" {
		return
	}
	_ = w.Repo.Fetch(ctx, w.Base.Remote, w.Bring...)
	if w.Accepted != "" && w.Repo.Tip(ctx, w.Branch) == "" && w.Repo.Holds(ctx, w.Base.Remote, w.Branch, w.Accepted) { // or Adopt would push it
		_, _ = w.Repo.Adopt(ctx, w.Base.Remote, w.Branch, w.Accepted)
	}
}

// publish pushes the attempt's own ref. Until that is done no other machine could go on from its changes,
// so it keeps trying for as long as the attempt may last.
func (s spec) publish(ctx context.Context, changes *tasks.Changes) (err error) {
	w := s.Worktree
	if w.Share == "" || changes.Branch == "" {
		return nil
	}
	for pause := time.Second; ; pause = min(2*pause, longestPause) {
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), pushTime)
		err = w.Repo.Publish(limited, w.Share, w.Branch, strconv.Itoa(s.Number), changes.Commit)
		if cancel(); err == nil {
			return nil
		}
		err = fmt.Errorf("cannot push its work to %s: %w", w.Share, err)
		_, _ = s.Ledger.once(Update{Blocked: secret.Mask(err.Error(), s.Secrets)}) // the next try says it again
		if !wait(ctx, pause) {
			fmt.Fprintf(s.Log, "%v\nthat is now only in the clone at %s, as the commit %.12s\n", err, w.Repo.Root(), changes.Commit)
			return err
		}
	}
}

// Salvage closes the worktree that a crash left of an attempt, and returns the changes that its task can go on from, if any.
func (w *Worktree) Salvage(ctx context.Context, number int) (*tasks.Changes, error) {
	if err := w.Repo.Salvage(ctx, w.Name, w.Branch); err != nil {
		return nil, err
	}
	changes, err := w.Changes(ctx)
	if changes == nil || w.Share == "" {
		return changes, err
	}
	limited, cancel := context.WithTimeout(ctx, callTime) // the daemon is waiting to start
	defer cancel()
	if err := w.Repo.Publish(limited, w.Share, w.Branch, strconv.Itoa(number), changes.Commit); err != nil {
		return nil, errors.Join(err, w.Repo.Drop(ctx, w.Branch, ""))
	}
	return changes, w.Repo.Drop(ctx, w.Branch, changes.Commit)
}

// Revisit is Changes for a person who opens the task on this machine. It first brings the accepted work here, and afterwards publishes theirs.
func (w *Worktree) Revisit(ctx context.Context, accepted *tasks.Changes) (*tasks.Changes, error) {
	if accepted != nil && accepted.Branch != "" {
		w.Accepted = accepted.Commit
	}
	if w.Share == "" || w.Branch == "" {
		w.recall(ctx)
		return w.Changes(ctx)
	}
	err := w.Repo.Refresh(ctx, w.Base)
	if err == nil && w.Accepted != "" && !w.Repo.Grown(ctx, w.Branch, w.Accepted) {
		_, err = w.Repo.Adopt(ctx, w.Share, w.Branch, w.Accepted)
	}
	if err != nil {
		return nil, err
	}
	changes, err := w.Changes(ctx)
	if changes != nil && (accepted == nil || changes.Commit != accepted.Commit) {
		err = w.Repo.Publish(ctx, w.Share, w.Branch, changes.Commit[:12], changes.Commit)
	}
	return changes, err
}
