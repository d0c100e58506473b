package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/cmd/cli/launch"
	"github.com/claudeflow/claude-flow/cmd/cli/service"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/mcp/tools"
)

func (a *app) service() *cobra.Command {
	return group("service", "Keep the daemon running after a crash or a reboot", a.serviceInstall(), a.serviceUninstall(), a.servicePrint())
}

func (a *app) serviceInstall() *cobra.Command {
	command := &cobra.Command{
		Use:   "install",
		Short: "Have systemd or launchd run this project's daemon, so that schedules and watches go on",
		Long: `Have systemd or launchd run this project's daemon, so that schedules and watches go on.

The daemon gets this shell's variables, with its PATH and API keys. They are saved in a file that only you can read.
It takes over from a running daemon, and keeps that one's flags. Otherwise it has no public port without --port or --host.`,
		Example: `  claude-flow service install
  claude-flow service install --port 3000`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			flags, err := settingsFromFlags(command)
			if err != nil {
				return err
			}
			p, err := a.localProject(command.Context(), "service")
			if err != nil {
				return err
			}
			return a.installService(command.Context(), p, flags)
		},
	}
	command.Flags().String("host", "", "give it a public port, on this address (default localhost)")
	command.Flags().String("port", "", "give it this public port")
	return command
}

func (a *app) installService(ctx context.Context, p project.Project, flags map[string]string) error {
	if err := a.beforeStart(ctx, p); err != nil {
		return err
	}
	running, err := p.Daemon(ctx)
	if err != nil {
		return err
	}
	s := service.For(p)
	record, err := a.saveService(ctx, p, running, flags)
	if err != nil {
		return err
	}
	note("The service %s is installed, in %s.", s.Name, s.UnitFile)
	if secrets := record.SecretNames(); len(secrets) > 0 {
		note("This shell's variables are saved in %s, which only you can read. These hold secrets: %s.", s.RecordFile, strings.Join(secrets, ", "))
	}
	if err := s.StartAtBoot(ctx); err != nil {
		warn(err.Error())
	}
	if running != nil {
		if err := stopIfIdle(ctx, p, running); err != nil {
			warn(err.Error() + ". The service takes its place after `claude-flow restart`, or a reboot")
			return nil
		}
	}
	return restartService(ctx, p)
}

// saveService installs the service with this environment. Its flags are those of a daemon that `start` runs, or else those that it had, and then flags.
func (a *app) saveService(ctx context.Context, p project.Project, running *project.Daemon, flags map[string]string) (record service.Record, err error) {
	s := service.For(p)
	if s.Installed() {
		if record, err = service.ReadRecord(s.RecordFile); err != nil {
			return record, err
		}
	}
	like := *cmp.Or(running, &project.Daemon{})
	if running != nil && !like.Service && !like.Background {
		record.Flags, record.Public = like.Flags, like.Public != ""
	}
	record.Public = record.Public || len(flags) > 0
	like.Config, like.Flags = cmp.Or(record.Config, like.Config), map[string]string{}
	maps.Copy(like.Flags, record.Flags)
	maps.Copy(like.Flags, flags)
	settings, err := a.checkReplacement(p, &like)
	if err != nil {
		return record, err
	}
	if record.Public {
		if err := cmp.Or(settings.Held.ErrForPublicPort(), checkPort(ctx, settings.MCP, &like)); err != nil {
			return record, err
		}
	}
	if record.Auth && !settings.MCP.Auth.Enabled || record.TLS && !settings.MCP.TLSEnabled {
		return record, errors.New("the service has mcp.auth or TLS on, and from here it would not; set the variables that it was installed with, or run `claude-flow service uninstall` first")
	}
	record.Auth, record.TLS = record.Public && settings.MCP.Auth.Enabled, record.Public && settings.MCP.TLSEnabled
	record.Flags, record.Env = like.Flags, service.LastingEnv(os.Environ())
	if args := a.configArgs(); args != nil {
		record.Config = args[1]
	}
	return record, s.Install(ctx, record, settings.Orchestrator.ShutdownTimeout.Std())
}

// restartService starts a service whose daemon has stopped, or keeps failing to start.
func restartService(ctx context.Context, p project.Project) error {
	s := service.For(p)
	if err := s.Stop(ctx); err != nil {
		return err
	}
	d, err := s.Start(ctx)
	if err != nil {
		return err
	}
	warn(slices.Concat(d.Warnings, d.Held)...)
	note("The service's daemon is listening on %s (pid %d). Its log is %s.", cmp.Or(d.Public, "its private port"), d.PID, p.File(project.LogFile))
	return nil
}

// startOnDemand starts a daemon for a command that needs one: the project's service, or else one in the background.
func (a *app) startOnDemand(ctx context.Context, p project.Project) (*project.Daemon, error) {
	if s := service.For(p); s.Installed() {
		d, err := s.Start(ctx)
		if _, unmanaged := errors.AsType[service.ManagerError](err); !unmanaged {
			return d, err
		}
		warn("the project's service cannot be started (" + err.Error() + "), so its daemon runs in the background for now")
	}
	return launch.Ensure(ctx, p, append(a.configArgs(), "--"+backgroundFlag)...)
}

// serveAsService is `start` as a unit runs it.
func (a *app) serveAsService(ctx context.Context, recordFile string) error {
	record, err := service.ReadRecord(recordFile)
	if err != nil {
		return err
	}
	if err := record.Enter(); err != nil {
		return err
	}
	p, err := a.project(ctx)
	if err != nil {
		return err
	}
	if err = service.LogToFile(p); err == nil {
		err = os.Chdir(p.Root)
	}
	if err == nil {
		a.configFile = record.Config
		err = a.serve(ctx, p, startOptions{settings: record.Flags, service: true, private: !record.Public})
	}
	if err != nil {
		service.ReportFailure(p, err)
	}
	return err
}

func (a *app) serviceUninstall() *cobra.Command {
	return &cobra.Command{
		Use:     "uninstall",
		Short:   "Stop the project's service, and remove it with its saved variables",
		Example: "  claude-flow service uninstall",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			p, err := a.localProject(ctx, "service")
			if err != nil {
				return err
			}
			s := service.For(p)
			if !s.Installed() {
				note("This project has no service.")
				return nil
			}
			d, err := p.Daemon(ctx)
			if d != nil && d.Service {
				err = a.stopAndWait(ctx, p, d, tools.StopInput{})
			}
			if err != nil {
				return err
			}
			if err := s.Uninstall(ctx); err != nil {
				return err
			}
			note("The service %s has been removed. Schedules and watches go on when a command next starts the daemon.", s.Name)
			return nil
		},
	}
}

func (a *app) servicePrint() *cobra.Command {
	return &cobra.Command{
		Use:     "print",
		Short:   "Print the unit that install would write",
		Example: "  claude-flow service print",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			p, err := a.localProject(command.Context(), "service")
			if err != nil {
				return err
			}
			settings, err := config.Load(a.sources(p))
			if err != nil {
				return err
			}
			unit, err := service.For(p).Unit(settings.Orchestrator.ShutdownTimeout.Std())
			if err == nil {
				_, err = os.Stdout.Write(unit)
			}
			return err
		},
	}
}
