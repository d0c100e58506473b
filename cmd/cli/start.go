package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/cmd/cli/launch"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/orchestrator/daemon"
)

const backgroundFlag = "background"

// settingFlags are the flags of start that stand for a setting.
var settingFlags = []struct{ flag, key, help string }{
	{"mcp-transport", "mcp.transport", "http (the default), or stdio to act as claude-flow mcp"},
	{"host", "mcp.host", "the address to listen on (default localhost)"},
	{"port", "mcp.port", "the port to listen on (default 3000)"},
	{"log-level", "logging.level", "debug, info (the default), warn or error"},
}

type startOptions struct {
	settings                     map[string]string
	detach, launched, background bool
}

func (a *app) start() *cobra.Command {
	var o startOptions
	command := &cobra.Command{
		Use:   "start",
		Short: "Run the daemon, with a port that other programs can call",
		Long: `Run the daemon, with a port that other programs can call.

It takes over from a background daemon that has no attempts running. On Ctrl-C or
SIGTERM it waits for running attempts; a second signal interrupts them.`,
		Example: `  claude-flow start
  claude-flow start --port 4000 --detach`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			o.settings = map[string]string{}
			for _, f := range settingFlags {
				if given := command.Flag(f.flag); given.Changed {
					o.settings[f.key] = given.Value.String()
				}
			}
			if problems := config.CheckFlags(o.settings); len(problems) > 0 {
				return usagef("%s", problems[0])
			}
			p, err := a.project(command.Context())
			if err != nil {
				return err
			}
			return a.serve(command.Context(), p, o)
		},
	}
	flags := command.Flags()
	for _, f := range settingFlags {
		flags.String(f.flag, "", f.help)
	}
	flags.BoolVar(&o.detach, "detach", false, "return once it is ready, and leave it running")
	flags.BoolVar(&o.launched, launch.Flag, false, "")
	flags.BoolVar(&o.background, backgroundFlag, false, "")
	flags.Lookup(launch.Flag).Hidden, flags.Lookup(backgroundFlag).Hidden = true, true
	return command
}

func (a *app) serve(ctx context.Context, p project.Project, o startOptions) error {
	if !o.launched {
		if err := a.beforeStart(ctx, p); err != nil {
			return err
		}
	}
	// The settings are loaded here too, so that a mistake in them is found before a running daemon is stopped.
	sources := a.sources(p)
	sources.Flags = o.settings
	settings, err := config.Load(sources)
	// A daemon with workers needs Temporal's SDK, which only claude-flow-fleet links. The stdio bridge does not.
	if err == nil && settings.Fleet.Temporal.Address != "" && a.fleet == nil && (o.launched || settings.MCP.Transport != "stdio" || o.detach) {
		err = execFleet()
	}
	if err != nil {
		if o.launched {
			launch.Reporter()(err)
		}
		return err
	}
	if o.launched {
		return a.runDaemon(ctx, p, o, launch.Reporter())
	}
	if settings.MCP.Transport == "stdio" && !o.detach {
		return a.bridge(ctx, nil)
	}
	if err := settings.Held.ErrForPublicPort(); err != nil {
		return err
	}
	release, err := p.LockStart(ctx)
	if err != nil {
		return err
	}
	defer release()
	if err := takeOver(ctx, p, settings.MCP); err != nil {
		return err
	}
	if !o.detach {
		return a.runDaemon(ctx, p, o, func(error) { release() })
	}
	return startDetached(ctx, p, a.startArgs(o.settings))
}

// startArgs passes settings that were given as flags on to a daemon.
func (a *app) startArgs(settings map[string]string) []string {
	args := a.configArgs()
	for _, f := range settingFlags {
		if value, given := settings[f.key]; given {
			args = append(args, "--"+f.flag+"="+value)
		}
	}
	return args
}

// startDetached launches a daemon and says where it listens. The caller holds the start lock.
func startDetached(ctx context.Context, p project.Project, args []string) error {
	d, err := launch.Start(ctx, p, args...)
	if err != nil {
		return err
	}
	warn(slices.Concat(d.Warnings, d.Held)...)
	note("The daemon is listening on %s (pid %d). Its log is %s.", cmp.Or(d.Public, "its private port"), d.PID, p.File(project.LogFile))
	return nil
}

// takeOver stops an idle background daemon, to make way for a new one. Any other running daemon is an error.
func takeOver(ctx context.Context, p project.Project, settings config.MCP) error {
	d, err := p.Daemon(ctx)
	if d == nil {
		return err
	}
	if !d.Background {
		return fmt.Errorf("a daemon already runs for %s (pid %d); use it, or end it with `claude-flow stop`", p.Root, d.PID)
	}
	// Try the port first, so that a start that must fail does not stop a working daemon.
	if errors.Is(tryPort(ctx, settings), syscall.EADDRINUSE) && !strings.HasSuffix(d.URL, ":"+strconv.Itoa(settings.Port)) {
		return settings.PortInUse()
	}
	return stopIfIdle(ctx, p, d)
}

// stopIfIdle stops a background daemon that has no attempts running, and waits until it has gone.
func stopIfIdle(ctx context.Context, p project.Project, d *project.Daemon) error {
	client, err := mcp.NewClient(d.URL, d.Token)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.Call(ctx, "system/stop", tools.StopInput{IfIdle: true}, nil); err != nil && !refusedUnprocessed(err) {
		return fmt.Errorf("cannot take over from the background daemon: %s", err.Error())
	}
	return launch.WaitForExit(ctx, p, d)
}

func tryPort(ctx context.Context, settings config.MCP) error {
	probe, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(strings.Trim(settings.Host, "[]"), strconv.Itoa(settings.Port)))
	if err != nil {
		return err
	}
	return probe.Close()
}

func (a *app) runDaemon(ctx context.Context, p project.Project, o startOptions, started func(error)) error {
	// The daemon keeps little in memory, so under load the collector would run hundreds of times a second.
	// It paces itself by the size of the heap, and this ballast adds to that size without using any real memory.
	defer runtime.KeepAlive(make([]byte, 12<<20))
	ctx, stop := cancelOnHangUp(ctx)
	defer stop()
	options := daemon.Options{
		Dir: p.Root, DataDir: p.State, ConfigFile: a.configFile, Settings: o.settings,
		Listen: !o.background, Background: o.background,
	}
	if a.fleet != nil {
		options.DialFleet = a.fleet.Dial
	}
	d, err := daemon.Open(ctx, options)
	started(err)
	if err != nil {
		return err
	}
	defer time.AfterFunc(time.Second, debug.FreeOSMemory).Stop() // return the start's memory once the first client is served
	select {
	case <-ctx.Done():
	case <-d.Done():
		return d.Close(ctx) // it is already stopping, so the first signal interrupts its attempts
	}
	return d.Close(a.forceCtx)
}
