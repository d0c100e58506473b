package attempt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/tasks"
)

// readyStage ends an attempt whose checks could not run, before an agent has spent anything.
func readyStage(ctx context.Context, a *Attempt, next func(context.Context) error) (err error) {
	if a.Task.Directory != "" && a.hasOwnCommands() {
		if a.worktree == nil && a.repo.Subdir(a.dir) == "" {
			return a.cannotRun(fmt.Errorf("its checks would run in the project's folder %s, but its agent works outside the project, in %s; create it with no directory", a.Task.Directory, a.dir))
		}
		// An agent can bring back a folder that earlier work removed.
		canRestore := a.Agent != nil && (len(a.Task.Attempts) > 0 && a.worktree == nil || a.worktree != nil && a.worktree.Commit() != a.worktree.base)
		if !a.hasTaskDir() && !canRestore {
			return a.cannotRun(a.missingFolder("commit a file in it, have orchestrator.worktreeSetup make it, or create the task from another folder"))
		}
	}
	if a.Agent != nil {
		if a.manifestProblem, err = a.followCheckout(); err != nil {
			return err
		}
		if err := a.checkFirstProgram(ctx); err != nil {
			return err
		}
	}
	return next(ctx)
}

// cannotRun returns the error of an attempt that only a person can help.
func (a *Attempt) cannotRun(err error) error {
	a.outcome.Kind = CannotRun
	return &tasks.Error{Kind: tasks.KindRuntime, Message: err.Error()}
}

// hasOwnCommands reports whether the task has a command, or checks that are not those of the settings.
func (a *Attempt) hasOwnCommands() bool {
	return a.Task.Command != "" || len(a.Task.Verify) > 0 && !a.DefaultVerify
}

// taskDir returns the folder that the task's directory names, or with none the one that the work is done in.
func (a *Attempt) taskDir() string {
	if a.Task.Directory == "" {
		return a.dir
	}
	return filepath.Join(a.root, a.Task.Directory)
}

// commandDir returns the folder in which the command and the checks run.
func (a *Attempt) commandDir() string {
	if a.hasOwnCommands() {
		return a.taskDir()
	}
	return a.dir
}

// hasTaskDir reports whether the task's directory is a folder, and not by way of a symlink that leaves the project.
func (a *Attempt) hasTaskDir() bool {
	root, rootErr := filepath.EvalSymlinks(a.root)
	dir, dirErr := filepath.EvalSymlinks(a.taskDir())
	info, err := os.Stat(dir)
	return errors.Join(rootErr, dirErr, err) == nil && info.IsDir() && project.Within(root, dir)
}

func (a *Attempt) missingFolder(remedy string) error {
	if a.worktree == nil {
		return fmt.Errorf("its command and checks run in %s, which is not a folder in %s", a.Task.Directory, a.root)
	}
	return fmt.Errorf("its command and checks run in %s, which is not a folder in its worktree; %s", a.Task.Directory, remedy)
}
