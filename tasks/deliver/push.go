package deliver

import (
	"context"
	"fmt"
	"io"

	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// Push sends a task's branch to its base's remote, for review there, if the user's pre-push hook allows it.
// Its error is checkout.Leaks if the branch has a secret.
func Push(ctx context.Context, b *checkout.TaskBranch, runHook checkout.HookRunner) error {
	send := b.Repo.Push
	if b.SharedRemote != "" {
		send = b.Repo.PushRestored
	}
	localTip, err := b.Acquire(ctx)
	if err == nil {
		defer b.Release(ctx, localTip)
		err = b.CheckPush(ctx)
	}
	if err == nil {
		err = b.AskPrePush(ctx, checkout.PendingPush{Branch: b.Branch, Commit: b.Repo.Tip(ctx, b.Branch), Base: b.Base.Ref()}, runHook, io.Discard)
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
