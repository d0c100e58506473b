package attempt

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// workState says where the work in a worktree is kept.
type workState int

const (
	noWork workState = iota
	onlyInWorktree
	committed
)

// worktree is the attempt's checkout, and what the stages have done in it.
type worktree struct {
	*checkout.Tree
	// base is the commit that the work is compared with, and start the one that the attempt found.
	base, start string
	// conflicts are the files that had conflict markers before the work began.
	conflicts []string
	// setupErr is how the set-up failed before the work began.
	setupErr error
	// changedBySetUp are the committed files that it changed then. It is nil unless it passed.
	changedBySetUp []string

	state  workState
	commit string
	// work is the task's own commit, if this is a merge of it. treeID is that of the files that are judged.
	work, treeID string
	// freeOf is the set of secrets that the commit is known to lack.
	freeOf *secret.Set
	// withoutFiles says that it is not on the disk, since the checks have been judged on the very same files.
	withoutFiles bool
	// keepBranch says that child tasks may still merge into the branch.
	keepBranch bool
}

// checkoutStage makes a worktree on the task's branch. Afterwards it removes the worktree, and records what the branch holds.
func checkoutStage(ctx context.Context, a *Attempt, next func(context.Context) error) error {
	if a.Branch == nil {
		return next(ctx)
	}
	if err := a.bringInverse(ctx); err != nil {
		return err
	}
	stop := timed(&a.outcome.Times.Setup)
	tree, conflicts, base, err := a.Branch.Repo.Checkout(ctx, a.Branch.Plan, warningLog{a})
	if stop(); err != nil {
		return a.checkoutFailed(err)
	}
	conflicts = append(conflicts, tree.Unresolved(ctx, base, nil)...)
	slices.Sort(conflicts)
	w := &worktree{Tree: tree, base: base, start: tree.Commit(), conflicts: slices.Compact(conflicts)}
	ctx = a.enter(ctx, w)
	switch {
	case len(w.conflicts) > 0 && a.Revert != nil:
		err = checkout.ConflictError("later commits change the same lines; revert those first, or give `claude-flow run` a prompt to undo it. The conflicts are in", w.conflicts)
	case len(w.conflicts) > 0 && a.Agent == nil: // a command cannot resolve them
		err = checkout.ConflictError("the work that it starts from conflicts in", w.conflicts)
	default:
		err = next(ctx)
	}

	ctx = context.WithoutCancel(ctx)
	switch w.state {
	case onlyInWorktree: // so the worktree stays, and the next checkout commits it
		return err
	case noWork:
		return errors.Join(err, tree.Release(ctx))
	}
	if err := tree.Release(ctx); err != nil {
		fmt.Fprintf(a.log, "cannot remove the worktree: %v\n", err)
	}
	if changesErr := a.recordChanges(ctx); err == nil || changesErr != nil && a.outcome.Kind == Held {
		return changesErr
	}
	return err
}

// bringInverse has the checkout of a revert merge in the commit that undoes the other task's change, unless an earlier attempt has.
func (a *Attempt) bringInverse(ctx context.Context) error {
	if a.Revert == nil || a.Task.Changes != nil && a.Task.Changes.Branch != "" {
		return nil
	}
	base := a.Branch.Base
	tip, err := a.repo.BaseTip(ctx, base)
	if err != nil {
		return a.checkoutFailed(err)
	}
	if !a.repo.Contains(ctx, tip, a.Revert.Landed) {
		return a.cannotRun(fmt.Errorf("%s no longer has the commit %.12s, so there is nothing to revert", base.Name, a.Revert.Landed))
	}
	if a.Branch.SharedRemote != "" {
		_ = a.repo.Fetch(ctx, a.Branch.SharedRemote, a.Revert.To) // if it stays missing, the next line says so
	}
	inverse, err := a.repo.Inverse(ctx, a.Revert.From, a.Revert.To, a.commitMessage(a.label()))
	a.Branch.Bring, a.Branch.Ticks = append(a.Branch.Bring, inverse), checkout.Ticks{Own: a.Boxes, Reverts: true}
	a.Branch.Squashes = append(a.Branch.Squashes, checkout.Squash{Commit: a.Revert.Landed, Work: a.Revert.To})
	return err
}

// recordChanges puts the committed work in the outcome, and deletes a branch that adds nothing to its base.
func (a *Attempt) recordChanges(ctx context.Context) error {
	w := a.worktree
	changes, err := a.Branch.ChangesAt(ctx, w.commit, w.base)
	if err != nil {
		return err
	}
	if !w.keepBranch && a.Branch.Repo.DeleteMergedBranch(ctx, a.Branch.Branch, w.base) {
		changes.Branch = ""
	}
	a.outcome.Changes = changes
	return nil
}

// checkoutFailed returns the error of an attempt that has no worktree. If the cause is temporary, the attempt is NotStarted.
func (a *Attempt) checkoutFailed(err error) error {
	switch {
	case errors.Is(err, checkout.ErrInUse):
		a.outcome.Kind = NotStarted
		return fmt.Errorf("%w; it starts once that is on another branch, or removed", err)
	case errors.Is(err, checkout.ErrUntrusted):
		a.outcome.Kind = NotStarted
		return err
	case errors.Is(err, checkout.ErrParentAbsent):
		a.outcome.Kind = NotStarted
		return fmt.Errorf("%w; it starts once that is", err)
	}
	return fmt.Errorf("cannot make its worktree: %w", err)
}
