package attempt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/redirect"
)

// enter makes a worktree the place where the attempt's processes run, and to which their environment leads.
func (a *Attempt) enter(ctx context.Context, w *worktree) context.Context {
	a.worktree = w
	a.root, a.dir = w.Dir, filepath.Join(w.Dir, a.subdir)
	a.env = checkout.WithoutRepoEnv(proc.AppendEnv(a.env, redirect.InProject, a.AgentEnv, a.TaskEnv))
	a.redirect = &redirect.Checkout{
		Root: w.Dir, Counterparts: w.Counterparts(), TempDir: a.tempDir, Own: []string{project.UserDir(), a.sandbox.Project.State, a.tempDir, w.Dir},
		Projects: slices.Compact([]string{a.taskDir(), a.dir, w.Dir}),
		Tracked:  func(tree, path string) ([]string, error) { return a.repo.TrackedIn(ctx, tree, path) },
	}
	env := proc.AppendEnv(a.env, a.Variables)
	if err := a.redirect.BeforeSetUp(env); err != nil { // followCheckout tries again, and fails the attempt
		fmt.Fprintln(a.log, err)
	}
	a.policy = w.Sandbox(sandbox.From(ctx)).Changed(func(p *sandbox.Policy) { p.ReadResolved = append(p.ReadResolved, a.redirect.Metadata(env)...) })
	return sandbox.With(ctx, a.policy)
}

// reenter cleans the worktree, for processes that have nothing of those before them but the commit. caches names their build caches.
func (a *Attempt) reenter(ctx context.Context, caches string) (context.Context, error) {
	if a.policy != nil && a.caches != caches {
		if err := errors.Join(os.Chmod(a.tempDir, 0o700), a.useCaches(caches)); err != nil {
			return ctx, err
		}
		ctx = a.enter(sandbox.With(ctx, a.policy), a.worktree)
	}
	return ctx, a.clean(ctx)
}

// hookEnv returns the environment of one of the user's hooks, after the set-up. A manifest's problem is left for the checks to report.
func (a *Attempt) hookEnv() ([]string, error) {
	_, err := a.followCheckout()
	return a.environ(a.Variables), err
}

// followCheckout brings the environment up to date with what set-up and the work have left in the worktree, if there is one.
// problem says what the work must change before a check can be believed, or is empty.
func (a *Attempt) followCheckout() (problem string, err error) {
	if a.redirect == nil {
		return "", nil
	}
	if len(a.Task.Verify) > 0 {
		if problem, err = a.redirect.Scan(); err != nil {
			return "", a.cannotRun(err)
		}
	}
	return problem, a.redirect.AfterSetUp(proc.AppendEnv(a.env, a.Variables))
}
