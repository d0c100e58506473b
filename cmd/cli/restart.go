package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/cmd/cli/service"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/orchestrator/daemon"
)

func (a *app) restart() *cobra.Command {
	var input tools.StopInput
	command := &cobra.Command{
		Use:   "restart",
		Short: "Stop the daemon, and start another like it in the background",
		Long: `Stop the daemon, and start another in the background.

The new daemon has your current environment and the old one's flags, even after a crash.
It has a public port only if the old one did. The restart is refused if it would turn
authentication or TLS off.
In a project with a service, it restarts that, and saves this environment for it.`,
		Example: "  claude-flow restart --now",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			p, err := a.localProject(ctx, "restart")
			if err != nil {
				return err
			}
			if err := a.beforeStart(ctx, p); err != nil {
				return err
			}
			release, err := p.LockStart(ctx)
			if err != nil {
				return err
			}
			defer release()
			old, err := p.Daemon(ctx)
			if err != nil {
				return err
			}
			if service.For(p).Installed() {
				release()
				return a.restartAsService(ctx, p, old, input)
			}
			args, err := a.restartArgs(p, cmp.Or(old, p.CrashedDaemon(), &project.Daemon{Background: true}))
			if err == nil && old != nil {
				err = a.stopAndWait(ctx, p, old, input)
			}
			if err != nil {
				return err
			}
			return startDetached(ctx, p, args)
		},
	}
	command.Flags().BoolVar(&input.Now, "now", false, "interrupt running attempts at once")
	return command
}

func (a *app) restartAsService(ctx context.Context, p project.Project, old *project.Daemon, input tools.StopInput) error {
	_, err := a.saveService(ctx, p, old, nil)
	if err == nil && old != nil {
		err = a.stopAndWait(ctx, p, old, input)
	}
	if err != nil {
		return err
	}
	return restartService(ctx, p)
}

// restartArgs returns the arguments for a daemon like old.
func (a *app) restartArgs(p project.Project, old *project.Daemon) ([]string, error) {
	if _, err := a.checkReplacement(p, old); err != nil {
		return nil, err
	}
	args := a.startArgs(old.Flags)
	if old.Background || old.Service && old.Public == "" {
		args = append(args, "--"+backgroundFlag)
	}
	return args, nil
}

// checkReplacement returns the settings of a daemon like old. It validates them, so that a mistake in them
// is found before a working daemon is stopped.
func (a *app) checkReplacement(p project.Project, old *project.Daemon) (*config.Config, error) {
	a.useDaemonSettings(p, old)
	sources := a.sources(p)
	sources.Flags = old.Flags
	settings, err := config.Load(sources)
	if err != nil {
		return nil, err
	}
	if settings.Held != nil && old.PID != 0 && len(old.Held) == 0 { // the old daemon runs tasks, and the new one would not
		return nil, settings.Held.Err()
	}
	if _, err := daemon.NewOffline(p, sources, settings, nil); err != nil {
		return nil, err
	}
	if err := p.CheckStore(settings.Store.URL); err != nil {
		return nil, err
	}
	if settings.Fleet.Temporal.Address != "" && a.fleet == nil {
		if _, err := findFleet(); err != nil {
			return nil, err
		}
	}
	if old.Public != "" && (old.AuthEnabled && !settings.MCP.Auth.Enabled || strings.HasPrefix(old.Public, "https") && !settings.MCP.TLSEnabled) {
		return nil, errors.New("the daemon has mcp.auth or TLS on, and one started from here would not; set the variables that it was started with, or use `claude-flow stop` and `start`")
	}
	return settings, nil
}
