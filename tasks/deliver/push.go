package deliver

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// ErrUnjudged says that a branch has moved since the gates judged it.
var ErrUnjudged = errors.New("its branch has commits that have not been checked")

// Push sends a task's branch to its base's remote, for review there, if the user's pre-push hook allows it.
// Its error is checkout.Leaks if the branch has a secret, and ErrUnjudged if it is not at the commit judged: a push can start CI.
func Push(ctx context.Context, b *checkout.TaskBranch, judged string, runHook checkout.HookRunner) error {
	localTip, err := b.Acquire(ctx)
	if err != nil {
		return fmt.Errorf("cannot push %s to %s: %w", b.Branch, b.Base.Remote, err)
	}
	defer b.Release(ctx, localTip)
	return push(ctx, b, judged, runHook)
}

func push(ctx context.Context, b *checkout.TaskBranch, judged string, runHook checkout.HookRunner) error {
	send := b.Repo.Push
	if b.SharedRemote != "" {
		send = b.Repo.PushRestored
	}
	err := b.CheckPush(ctx)
	tip := b.Repo.Tip(ctx, b.Branch)
	if err == nil && tip != judged && tip != "" {
		err = ErrUnjudged
	}
	if err == nil {
		err = b.AskPrePush(ctx, checkout.PendingPush{Branch: b.Branch, Commit: tip, Base: b.Base.Ref()}, runHook, io.Discard)
	}
	if err == nil {
		err = send(ctx, b.Base.Remote, b.Branch)
	}
	if err != nil {
		return fmt.Errorf("cannot push %s to %s: %w", b.Branch, b.Base.Remote, err)
	}
	b.ForgetPrePush()
	return nil
}
