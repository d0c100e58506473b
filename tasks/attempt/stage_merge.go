package attempt

import (
	"context"
	"errors"
	"fmt"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/deliver"
)

// mergeStage lands the task's branch on its base, if the two together pass the gates.
func mergeStage(ctx context.Context, a *Attempt, next func(context.Context) error) (err error) {
	merge := deliver.Merge{
		Branch: a.Branch, Changes: *a.Task.Changes, Passed: a.Passed, Log: warningLog{a},
		Message: a.commitMessage(fmt.Sprintf("Merge %q", a.label())),
		RunHook: a.runPushHook,
		Judge: func(ctx context.Context, tree *checkout.Tree, candidate checkout.MergeCandidate) error {
			if e := a.Task.Evidence; a.Task.Review != "" && (e == nil || e.Commit != candidate.Work) {
				a.outcome.Kind = Unjudged
				return errors.New("its branch has commits that its reviewer has not read")
			}
			return a.judge(a.enter(ctx, &worktree{Tree: tree, base: candidate.Onto, work: candidate.Work}))
		},
	}
	a.outcome.Changes, err = merge.Run(ctx)
	a.outcome.Passed = merge.Passed
	if err != nil {
		return err
	}
	return next(ctx)
}

// merge runs the phase Merge. A failure that is not the work's is Blocked, and uses up no attempt.
func (a *Attempt) merge(ctx context.Context) Outcome {
	a.outcome.Passed = a.Passed
	outcome := a.run(ctx, mergeStages)
	switch {
	case outcome.Changes != nil: // it has landed, even if ctx ended straight afterwards
		outcome.Kind, outcome.Error = Succeeded, nil
	case outcome.Kind == Unjudged:
	case outcome.Error.Kind == tasks.KindRuntime, outcome.Kind == Blocked:
		outcome.Kind = Blocked
		outcome.Error.Message = fmt.Sprintf("cannot merge into %s: %s", a.Branch.Base.Name, outcome.Error.Message)
	}
	return outcome
}

// runPushHook is a checkout.HookRunner. Whatever goes wrong in it, the work waits.
func (a *Attempt) runPushHook(ctx context.Context, tree *checkout.Tree, base string, run checkout.RunHook) error {
	ctx = a.enter(ctx, &worktree{Tree: tree, base: base})
	err := a.setUp(ctx)
	var env []string
	if err == nil {
		env, err = a.hookEnv()
	}
	if err == nil { // alone, since a hook's tests may listen on any port
		_, err = a.takingPlaces(ctx, allPlaces, func() (proc.Result, error) { return proc.Result{}, run(ctx, env, a.log) })
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		a.outcome.Kind = Blocked
		return fmt.Errorf("the pre-push hook ran past the task's time limit of %s", a.Timeout)
	} else if err != nil {
		return errors.New(a.secrets.Mask(a.explainRefusal(err).Error())) // it is kept for later tries, which know fewer secrets
	}
	return nil
}

// push runs the phase Push, which needs stages only to run a hook.
func (a *Attempt) push(ctx context.Context) Outcome {
	err := deliver.Push(ctx, a.Branch, a.Task.Changes.Commit, func(ctx context.Context, tree *checkout.Tree, base string, run checkout.RunHook) error {
		hookStage := func(ctx context.Context, a *Attempt, _ func(context.Context) error) error {
			return a.runPushHook(ctx, tree, base, run)
		}
		return a.runStages(ctx, []Stage{limitsStage, sandboxStage, trustStage, hookStage})
	})
	switch leaks, found := errors.AsType[checkout.Leaks](err); {
	case err == nil:
		return EndedBy(nil)
	case errors.Is(err, deliver.ErrUnjudged):
		return Outcome{Kind: Unjudged, Error: asTaskError(err)}
	case found:
		return Outcome{Kind: Failed, Error: leaks.Failure(a.Task.ID), Suspects: leaks.Digests()}
	case ctx.Err() != nil:
		return EndedBy(classify(ctx, err))
	}
	return Outcome{Kind: Blocked, Error: &tasks.Error{Kind: tasks.KindRuntime, Message: a.secrets.Mask(err.Error())}}
}
