package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/agents/runtimes/home"
	"github.com/claudeflow/claude-flow/cmd/cli/launch"
	"github.com/claudeflow/claude-flow/cmd/cli/service"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/mcp/tools"
)

func (a *app) stop() *cobra.Command {
	var input tools.StopInput
	command := &cobra.Command{
		Use:   "stop",
		Short: "Stop the daemon",
		Long: `Stop the daemon, and wait until it has gone.

Running attempts get orchestrator.shutdownTimeout to end. The rest run again under the next daemon.
After a crash, this command ends the processes that were left behind.
A service stays stopped until a command needs the daemon, or the machine starts again.`,
		Example: `  claude-flow stop
  claude-flow stop --now`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			err := a.stopDaemon(command.Context(), input)
			if errors.Is(err, errNoDaemon) {
				note("No daemon is running.")
				return nil
			}
			return err
		},
	}
	command.Flags().BoolVar(&input.Now, "now", false, "interrupt running attempts at once")
	return command
}

func (a *app) stopDaemon(ctx context.Context, input tools.StopInput) error {
	if url, _ := a.remote(); url != "" {
		return a.call(ctx, false, "system/stop", input, nil)
	}
	p, err := a.project(ctx)
	if err != nil {
		return err
	}
	d, err := p.Daemon(ctx)
	if s := service.For(p); err == nil && (d == nil || !d.Service) && s.Installed() { // it may be waiting to try again
		if err := s.Stop(ctx); err != nil {
			warn("the project's service cannot be stopped: " + err.Error())
		}
		d, err = p.Daemon(ctx)
	}
	if d == nil && err == nil && p.HasLeftoverWork() {
		if err := a.guard(p).CheckState(); err != nil {
			return err
		}
		return cleanUpCrash(ctx, p)
	} else if d == nil {
		return cmp.Or(err, errNoDaemon)
	}
	return a.stopAndWait(ctx, p, d, input)
}

func (a *app) stopAndWait(ctx context.Context, p project.Project, d *project.Daemon, input tools.StopInput) error {
	a.warned = true // the daemon's version and settings no longer matter
	deadlineCtx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if err := a.call(deadlineCtx, false, "system/stop", input, nil); errors.Is(err, context.DeadlineExceeded) {
		return a.timeoutError(ctx)
	} else if err != nil && !errors.Is(err, errNoDaemon) {
		return err
	}
	slow := time.AfterFunc(time.Second, func() { note("Waiting for running attempts to end. `claude-flow stop --now` interrupts them.") })
	defer slow.Stop()
	if err := launch.WaitForExit(ctx, p, d); err != nil {
		return err
	}
	note("The daemon has stopped.")
	return nil
}

// cleanUpCrash kills the processes that a crashed daemon left running.
func cleanUpCrash(ctx context.Context, p project.Project) error {
	lock, err := p.AcquireLock(ctx)
	if err != nil {
		return err
	}
	owners, err := proc.Sweep(p.WorkDir())
	note("The daemon had crashed. What its %d attempts, terminals and servers left running has been ended; interrupted tasks run again under the next daemon.", owners)
	return errors.Join(err, home.Sweep(p), lock.Release())
}
