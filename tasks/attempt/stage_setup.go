package attempt

import "context"

// setupStage runs orchestrator.worktreeSetup. A failure ends the attempt, unless earlier work may have caused it:
// only an agent can repair that, so it is told of the failure, and a gate runs the set-up again afterwards.
func setupStage(ctx context.Context, a *Attempt, next func(context.Context) error) error {
	if a.worktree == nil {
		return next(ctx)
	}
	err := a.setUp(ctx)
	hasEarlierWork := len(a.Branch.Bring) > 0 || a.Task.Changes != nil && len(a.Task.Changes.Files) > 0
	repairable := a.Agent != nil && hasEarlierWork
	if ctx.Err() != nil || err != nil && !repairable {
		return err
	}
	a.worktree.setupErr = err
	return next(ctx)
}

func (a *Attempt) setUp(ctx context.Context) error {
	return a.learningSecrets(ctx, func() error {
		return a.explainRefusal(a.worktree.SetUp(ctx, a.Setup, a.environ(a.Variables), a.log))
	})
}
