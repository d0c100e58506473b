package attempt

import (
	"context"
	"path/filepath"

	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// enter makes a worktree the place where the attempt's processes run.
func (a *Attempt) enter(ctx context.Context, w *worktree) context.Context {
	a.worktree = w
	a.dir = filepath.Join(w.Dir, a.subdir)
	a.env = checkout.WithoutRepoEnv(a.env)
	a.policy = w.Sandbox(sandbox.From(ctx))
	return sandbox.With(ctx, a.policy)
}
