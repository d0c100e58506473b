package attempt

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/verify"
)

// maxCheckOutput is what a task's record keeps of each stream of a check. Its log has the rest.
const maxCheckOutput = 8 << 10

// gatesStage has the gates judge work that has succeeded so far.
func gatesStage(ctx context.Context, a *Attempt, next func(context.Context) error) error {
	if a.workErr != nil || ctx.Err() != nil {
		return nil
	}
	// The checks of a user's own command may look at what it built, so its checkout stays as it is.
	clean := a.worktree != nil && a.Agent != nil && (len(a.Task.Verify) > 0 || a.worktree.setupErr != nil || a.hasPreCommitHook(ctx))
	if clean {
		stop := timed(&a.outcome.Times.Setup)
		err := errors.Join(a.worktree.Clean(ctx), a.emptyTempDir(), a.redirect.BeforeSetUp(proc.AppendEnv(a.env, a.Variables)))
		if stop(); err != nil {
			return err
		}
	}
	if err := a.judge(ctx, clean); err != nil {
		return err
	}
	return next(ctx)
}

func (a *Attempt) hasPreCommitHook(ctx context.Context) bool {
	hook, _ := a.worktree.Hook(ctx, checkout.PreCommit, a.worktree.base) // its gate reports an error
	return hook != nil
}

// emptyTempDir removes what the agent left in the sandbox's temporary folder, but for its output. The copies of the user's settings are made again.
func (a *Attempt) emptyTempDir() error {
	if a.policy == nil {
		return nil
	}
	err := os.Chmod(a.tempDir, 0o700)
	entries, readErr := os.ReadDir(a.tempDir)
	for _, entry := range entries {
		if file := filepath.Join(a.tempDir, entry.Name()); file != a.outputFile() {
			err = errors.Join(err, proc.RemoveAll(file))
		}
	}
	_, _, prepareErr := a.sandbox.Prepare(WorkCache, a.tempDir)
	return fault.Wrap(errors.Join(err, readErr, prepareErr), "cannot clean its temporary folder")
}

// judge runs the gates on what is in the attempt's folder, and puts their checks in the outcome.
func (a *Attempt) judge(ctx context.Context, needsSetup bool) error {
	candidate := verify.Candidate{Task: a.Task, Dir: a.dir, Landing: a.Phase == Merge, Run: a.runCheck, Env: a.hookEnv, Log: warningLog{a}}
	if w := a.worktree; w != nil {
		candidate.Worktree, candidate.Base, candidate.Conflicts = w.Tree, w.base, w.conflicts
		candidate.FindLeaks, candidate.ChangedBySetUp = a.reportLeaks, w.changedBySetUp
	}
	if needsSetup {
		candidate.SetUp = a.setUp
	}
	verdict, err := verify.Judge(ctx, candidate)
	a.outcome.Checks = verdict.Checks
	if verdict.Failure != nil && err == nil {
		return a.explainRefusal(verdict.Failure)
	}
	return err
}

func (a *Attempt) runCheck(ctx context.Context, line string) (proc.Result, error) {
	defer timed(&a.outcome.Times.Checks)()
	allowed := a.AllowedCommands
	if a.DefaultVerify {
		allowed = nil
	}
	result, err := a.runCheckInTurn(ctx, func(ctx context.Context, log io.Writer) (proc.Result, error) {
		return a.runShell(ctx, line, allowed, "", maxCheckOutput, log)
	})
	result.Stdout, result.Stderr = a.secrets.Mask(result.Stdout), a.secrets.Mask(result.Stderr)
	return result, err
}
