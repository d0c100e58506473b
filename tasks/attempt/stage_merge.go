package attempt

import (
	"context"
	"errors"
	"fmt"

	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/deliver"
)

// mergeStage lands the task's branch on its base, if the two together pass the gates.
func mergeStage(ctx context.Context, a *Attempt, next func(context.Context) error) (err error) {
	merge := deliver.Merge{
		Branch: a.Branch, Changes: *a.Task.Changes, Passed: a.Passed, Log: a.log,
		Message: a.commitMessage(fmt.Sprintf("Merge %q", a.label())),
		Judge: func(ctx context.Context, tree *checkout.Tree, base string) error {
			ctx = a.enter(ctx, &worktree{Tree: tree, base: base})
			return a.judge(ctx, len(a.Task.Verify) > 0) // only the checks need the set-up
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
	case outcome.Error.Kind == tasks.KindRuntime:
		outcome.Kind = Blocked
		outcome.Error.Message = fmt.Sprintf("cannot merge into %s: %s", a.Branch.Base.Name, outcome.Error.Message)
	}
	return outcome
}

// push runs the phase Push, which starts none of the task's processes and so needs no stages.
func (a *Attempt) push(ctx context.Context) Outcome {
	err := deliver.Push(ctx, a.Branch)
	switch leaks, found := errors.AsType[checkout.Leaks](err); {
	case err == nil:
		return EndedBy(nil)
	case found:
		return Outcome{Kind: Failed, Error: leaks.Failure(a.Task.ID), Suspects: leaks.Digests()}
	case ctx.Err() != nil:
		return EndedBy(classify(ctx, err))
	}
	return Outcome{Kind: Blocked, Error: &tasks.Error{Kind: tasks.KindRuntime, Message: a.secrets.Mask(err.Error())}}
}
