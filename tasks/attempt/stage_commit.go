package attempt

import (
	"context"
	"errors"

	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// commitStage commits what the work left in the worktree, even if the attempt is being stopped.
func commitStage(ctx context.Context, a *Attempt, next func(context.Context) error) (err error) {
	w := a.worktree
	if w == nil {
		return next(ctx)
	}
	w.keepBranch = a.activity().HasUnfinishedChildren
	err = w.End(context.WithoutCancel(ctx), a.commitMessage(a.label()), a.log)
	if err != nil && !errors.Is(err, checkout.ErrWiped) {
		w.state = onlyInWorktree
		return err
	}
	w.state, w.commit = committed, w.Commit()
	if err != nil {
		return err
	}
	return next(ctx)
}

func (a *Attempt) commitMessage(subject string) string { return subject + "\n\nTask: " + a.Task.ID }
