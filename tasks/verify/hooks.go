package verify

import (
	"context"
	"errors"

	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// hooksGate rejects work that the user's pre-commit hook refuses. As in git, that does not judge a merge.
type hooksGate struct{}

func (hooksGate) Judge(ctx context.Context, c Candidate) (Verdict, error) {
	if c.Worktree == nil || c.Landing {
		return Verdict{}, nil
	}
	hook, err := c.Worktree.Hook(ctx, checkout.PreCommit, c.Base)
	if hook == nil {
		return Verdict{}, err
	}
	env, err := c.Env()
	if err != nil {
		return Verdict{}, err
	}
	err = c.Worktree.RunPreCommit(ctx, hook, env, c.Log)
	refusal, refused := errors.AsType[*checkout.HookError](err)
	switch {
	case !refused:
		return Verdict{}, err
	case refusal.Unusable:
		checkout.Warn(c.Log, "the pre-commit hook has not judged this work, since it cannot run here or refuses an empty change too; it %s", refusal.Result.ExitSummary())
		return Verdict{}, nil
	}
	return Verdict{Failure: &tasks.Error{Kind: tasks.KindVerify, Message: refusal.Error()}}, nil
}
