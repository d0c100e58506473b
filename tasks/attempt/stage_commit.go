package attempt

import "context"

// commitStage commits what the work left in the worktree, even if the attempt is being stopped.
func commitStage(ctx context.Context, a *Attempt, next func(context.Context) error) (err error) {
	w := a.worktree
	if w == nil {
		return next(ctx)
	}
	w.keepBranch = a.activity().HasUnfinishedChildren
	w.commit, err = w.End(context.WithoutCancel(ctx), a.commitMessage(a.Task.Label()), w.keepBranch, a.log)
	if err != nil {
		w.state = onlyInWorktree
		return err
	}
	w.state = committed
	return next(ctx)
}

func (a *Attempt) commitMessage(subject string) string { return subject + "\n\nTask: " + a.Task.ID }
