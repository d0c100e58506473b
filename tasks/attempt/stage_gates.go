package attempt

import (
	"context"
	"errors"

	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/verify"
)

// gatesStage has the gates judge work that has succeeded so far.
func gatesStage(ctx context.Context, a *Attempt, next func(context.Context) error) error {
	if a.workErr != nil || ctx.Err() != nil {
		return nil
	}
	err := a.judge(ctx)
	if _, known := errors.AsType[*tasks.Error](err); err != nil && !known && ctx.Err() == nil && a.isCompared() {
		a.outcome.Kind = Unjudged
	}
	if err == nil || a.outcome.Kind == Held {
		a.adoptOwnMessage(ctx)
	}
	if err != nil {
		return err
	}
	return next(ctx)
}

// judge runs the gates on what is in the attempt's folder, and puts what they find in the outcome.
func (a *Attempt) judge(ctx context.Context) (err error) {
	candidate := verify.Candidate{Task: a.Task, Landing: a.Phase == Merge, Env: a.hookEnv, Folder: a.judgedFolder(), Log: warningLog{a}}
	w, clean, conditions := a.worktree, false, ""
	if w != nil {
		candidate.Worktree, candidate.Base, candidate.Conflicts = w.Tree, w.base, w.conflicts
		candidate.FindLeaks, candidate.ChangedBySetUp = a.reportLeaks, w.changedBySetUp
		if candidate.Comparison, conditions, err = a.compare(ctx); err != nil {
			return err
		}
		switch {
		case candidate.Comparison != nil && (candidate.Comparison.AlreadyChecked || candidate.Comparison.PassedRun != nil):
			clean = true
		case a.Phase == Merge && len(a.Task.Verify) > 0: // only the checks need the set-up
			clean, candidate.SetUp = true, a.setUp
		case a.Agent != nil && (len(a.Task.Verify) > 0 || w.setupErr != nil || a.hasPreCommitHook(ctx)):
			if ctx, err = a.reenter(ctx, a.checkCaches()); err != nil {
				return err
			}
			clean, candidate.SetUp = true, a.setUp
		default: // the checks of a user's own command may look at what it built, so its checkout stays as it is
			clean = a.Recheck || a.Revert != nil || a.Task.Command != "" && w.LeftNothingOut()
		}
	}
	candidate.Checker = a.checker(candidate.SetUp != nil || a.Recheck || a.Revert != nil)

	verdict, err := verify.Judge(ctx, candidate)
	a.outcome.Checks, a.outcome.Evidence, a.outcome.Mended = verdict.Checks, verdict.Evidence, verdict.Mended
	a.outcome.FailOnBase = verdict.FailOnBase
	if len(verdict.Failed) > 0 && candidate.Comparison != nil && ctx.Err() == nil {
		a.outcome.Failed = verify.FailedOn{Tree: w.treeID, Tests: verdict.Failed}
	}
	if clean && verdict.Evidence != nil && candidate.Comparison != nil {
		a.outcome.Judged = conditions
		a.keepRun(ctx, verdict.Run)
	}
	if err != nil || verdict.Failure == nil {
		return err
	}
	a.outcome.Kind = map[verify.Next]Kind{verify.TellAgent: SentBack, verify.Hold: Held}[verdict.Next]
	return a.explainRefusal(verdict.Failure)
}

func (a *Attempt) hasPreCommitHook(ctx context.Context) bool {
	hook, _ := a.worktree.Hook(ctx, checkout.PreCommit, a.worktree.base) // its gate reports an error
	return hook != nil
}
