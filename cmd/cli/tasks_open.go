package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

func (a *app) openTask() *cobra.Command {
	return &cobra.Command{
		Use:   "open ID",
		Short: "Go on with a task's agent yourself, on the task's branch",
		Long: `Go on with a task's agent yourself, on the task's branch.

It resumes the agent's conversation in a worktree, or starts your shell there if the
runtime cannot resume. When you leave, what changed is committed to the branch.`,
		Example:           "  claude-flow tasks open 7QK2MD",
		Args:              cobra.ExactArgs(1),
		RunE:              func(command *cobra.Command, args []string) error { return a.openSession(command.Context(), args[0]) },
		ValidArgsFunction: byPosition(a.taskIDs(finishedStatuses...)),
	}
}

func (a *app) openSession(ctx context.Context, id string) error {
	p, err := a.localProject(ctx, "tasks open")
	if err != nil {
		return err
	}
	var o tools.OpenResult
	if err := a.call(ctx, true, "tasks/open", tools.TaskRef{TaskID: id}, &o); err != nil {
		return err
	}
	// Ctrl-C is for the agent. It must not keep the work from being committed.
	ctx = context.WithoutCancel(ctx)
	env := proc.AppendEnv(checkout.WithoutRepoEnv(os.Environ()), o.Env)
	if o.Branch == "" {
		if !filepath.IsAbs(o.Dir) {
			o.Dir = filepath.Join(p.Root, o.Dir)
		}
		return runInteractive(ctx, o.Command, o.Dir, env)
	}
	_, settings, err := a.settings(ctx)
	if err != nil {
		return err
	}
	repo := checkout.Open(p, os.Environ(), config.NewLive(settings).Sandbox(p, os.Environ()))
	tree, unlock, err := repo.OpenForUser(ctx, o.Task.ID, o.Branch, o.Start)
	if unlock != nil {
		defer unlock() //nolint:errcheck // the lock ends with the process anyway
	}
	if err != nil {
		return err
	}
	note("On %s, in %s", o.Branch, tree.Dir)
	if err := tree.SetUp(ctx, o.Setup, env, plainWriter{os.Stderr}); err != nil {
		warn(err.Error())
	}
	if err := tree.Begin(); err != nil {
		return err
	}
	sessionErr := runInteractive(ctx, o.Command, filepath.Join(tree.Dir, repo.Subdir(o.Dir)), env)
	if err := tree.End(ctx, "Go on with "+o.Task.Label()+"\n\nTask: "+o.Task.ID, plainWriter{os.Stderr}); err != nil {
		return err
	}
	// The daemon must see the new commit, even if the worktree cannot be removed.
	removeErr := tree.Remove()
	err = a.call(ctx, true, "tasks/open", tools.TaskRef{TaskID: o.Task.ID}, &o)
	if err := cmp.Or(removeErr, err); err != nil {
		return err
	}
	note("%s", formatChanges(o.Task))
	return sessionErr
}

// runInteractive hands the terminal to an agent, or with no command to the user's shell.
func runInteractive(ctx context.Context, args []string, dir string, env []string) error {
	if len(args) == 0 {
		note("There is no conversation to resume, so this is your shell. Leave it with exit.")
		args = []string{cmp.Or(os.Getenv("SHELL"), "sh")}
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGHUP)
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir, command.Env = dir, env
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(args[0]), err)
	}
	return nil
}
