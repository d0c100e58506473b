package attempt

import (
	"context"
	"errors"

	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/deliver"
)

// push runs the phase Push, which needs stages only to run a hook.
func (a *Attempt) push(ctx context.Context) Outcome {
	a.transcript = a.log
	err := deliver.Push(ctx, a.Branch, a.Task.Changes.Commit, (&member{Attempt: a}).runHook)
	outcome := Outcome{Kind: Succeeded, Warnings: a.outcome.Warnings}
	switch leaks, found := errors.AsType[checkout.Leaks](err); {
	case err == nil:
	case errors.Is(err, deliver.ErrUnjudged):
		outcome.Kind, outcome.Error = Unjudged, asTaskError(err)
	case found:
		outcome.Kind, outcome.Error, outcome.Suspects = Failed, leaks.Failure(a.Task.ID), leaks.Digests()
	case ctx.Err() != nil:
		return EndedBy(classify(ctx, err))
	default:
		outcome.Kind, outcome.Error = Blocked, &tasks.Error{Kind: tasks.KindRuntime, Message: a.secrets.Mask(err.Error())}
	}
	return outcome
}
