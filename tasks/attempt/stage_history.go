package attempt

import (
	"cmp"
	"context"
	"fmt"

	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// historyStage rewrites the branch if a secret is in its history and no longer in its files.
// One that is still in the files is left for the gates, and then replaced if the work is to go to a shared remote.
func historyStage(ctx context.Context, a *Attempt, next func(context.Context) error) error {
	if a.worktree == nil {
		return next(ctx)
	}
	uncancelled := context.WithoutCancel(ctx)
	leaks, err := a.findLeaks(uncancelled)
	if err == nil && len(leaks) > 0 && len(leaks.Remaining()) == 0 {
		err = a.removeLeaks(uncancelled, leaks)
		leaks = nil
	}
	if err != nil {
		return err
	}
	err = next(ctx)
	if len(leaks) == 0 || a.Branch.SharedRemote == "" {
		return err
	}
	if err := a.removeLeaks(uncancelled, leaks); err != nil {
		return err
	}
	const replaced = "So that other machines can go on from the work, it now has " + secret.Placeholder + " in the secret's place"
	if a.workErr != nil {
		a.outcome.Suspects = leaks.Digests()
		a.workErr = fmt.Errorf("%w; and %s. %s", a.workErr, leaks.Error(), replaced)
	} else if err != nil {
		err = fmt.Errorf("%w. %s", err, replaced)
	}
	return err
}

// findLeaks returns the secrets that the committed work adds to its base.
func (a *Attempt) findLeaks(ctx context.Context) (checkout.Leaks, error) {
	w, secrets := a.worktree, a.Branch.Secrets
	if w.freeOf == secrets.Known {
		return nil, nil
	}
	leaks, err := a.Branch.Repo.FindLeaks(ctx, secrets, cmp.Or(w.commit, w.Commit()), w.base)
	if err == nil && len(leaks) == 0 {
		w.freeOf = secrets.Known
	}
	return leaks, err
}

// reportLeaks is findLeaks for the gate, whose message names them to the user.
func (a *Attempt) reportLeaks(ctx context.Context) (checkout.Leaks, error) {
	leaks, err := a.findLeaks(ctx)
	a.outcome.Suspects = leaks.Digests()
	return leaks, err
}

func (a *Attempt) removeLeaks(ctx context.Context, leaks checkout.Leaks) error {
	w := a.worktree
	commit, err := a.Branch.RemoveLeaks(ctx, w.commit, w.base, a.commitMessage(a.label()), leaks)
	if err != nil {
		return err
	}
	fmt.Fprintf(a.log, "%v, so the commits from there on were replaced with %.12s, which lacks it\n", leaks, commit)
	w.commit = commit
	return nil
}
