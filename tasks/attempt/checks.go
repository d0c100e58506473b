package attempt

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/tasks/verify"
	"github.com/claudeflow/claude-flow/tasks/verify/results"
)

// maxCheckOutput is what a task's record keeps of each stream of a check. Its log has the rest.
const maxCheckOutput = 8 << 10

// checker runs checks in the attempt's folder. clean says that this has only its commit and what the set-up made.
func (a *Attempt) checker(clean bool) verify.Checker {
	return verify.Checker{Run: a.runCheck, Checkpoint: func(ctx context.Context) (func() error, error) {
		switch {
		case a.worktree == nil: // in the root, the files are the work
			return func() error { return nil }, nil
		case !clean:
			return a.worktree.Checkpoint(ctx)
		}
		return func() error {
			if err := a.clean(ctx); err != nil {
				return err
			}
			return a.setUp(ctx)
		}, nil
	}}
}

// clean leaves in the worktree only its commit, and in the temporary folder only the work's output.
func (a *Attempt) clean(ctx context.Context) error {
	defer timed(&a.outcome.Times.Setup)()
	return errors.Join(a.worktree.Clean(ctx), a.emptyTempDir(), a.redirect.BeforeSetUp(proc.AppendEnv(a.env, a.Variables)))
}

// emptyTempDir makes the copies of the user's settings again.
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
	_, _, prepareErr := a.sandbox.Prepare(a.caches, a.tempDir)
	return fault.Wrap(errors.Join(err, readErr, prepareErr), "cannot clean its temporary folder")
}

func (a *Attempt) runCheck(ctx context.Context, line string, alone bool) (verify.CheckRun, error) {
	defer timed(&a.outcome.Times.Checks)()
	check := shellCall{line: line, allowed: a.AllowedCommands, strict: true, limit: maxCheckOutput}
	if a.DefaultVerify {
		check.allowed = nil
	}
	if a.worktree != nil || a.Task.Command == "" { // a user's own command in the root gets its environment as it is
		scratch, err := os.MkdirTemp(a.tempDir, ".tests")
		if err == nil {
			check.tests, err = results.Start(scratch, a.top())
		}
		if err != nil {
			return verify.CheckRun{}, fault.Wrap(err, "cannot prepare to read the results of tests")
		}
	}
	result, portRefused, err := a.runInTurn(ctx, alone, func(ctx context.Context, log io.Writer) (proc.Result, error) {
		return a.runShell(ctx, check, log)
	})
	result.Stdout, result.Stderr = a.secrets.Mask(result.Stdout), a.secrets.Mask(result.Stderr)
	run := verify.NewCheckRun(line, result, a.readTests(check.tests))
	run.PortRefused, run.Passed = portRefused, run.Passed && !portRefused && ctx.Err() == nil
	return run, err
}

func (a *Attempt) readTests(collector *results.Collector) []results.Test {
	if collector == nil {
		return nil
	}
	tests := collector.Tests()
	for i, test := range tests {
		tests[i].Name, tests[i].Message = a.secrets.Mask(test.Name), a.secrets.Mask(test.Message)
	}
	return tests
}

// top returns the folder from which tests' files are named.
func (a *Attempt) top() string {
	if a.worktree != nil {
		return a.worktree.Top()
	}
	return a.dir
}
