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
	"github.com/claudeflow/claude-flow/cmd/cli/service"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/project"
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
	// service says that a unit runs it, and private that this has no public port.
	service, private bool
}

func (a *app) start() *cobra.Command {
	var o startOptions
	var recordFile string
	command := &cobra.Command{
		Use:   "start",
		Short: "Run the daemon, with a port that other programs can call",
		Long: `Run the daemon, with a port that other programs can call.

It takes over from a background daemon that has no attempts running. On Ctrl-C or
SIGTERM it waits for running attempts; a second signal interrupts them.`,
		Example: `  claude-flow start
  claude-flow start --port 4000 --detach`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if recordFile != "" {
				return a.serveAsService(command.Context(), recordFile)
			}
			if o.settings, err = settingsFromFlags(command); err != nil {
				return err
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
	flags.StringVar(&recordFile, service.Flag, "", "")
	flags.Lookup(launch.Flag).Hidden, flags.Lookup(backgroundFlag).Hidden, flags.Lookup(service.Flag).Hidden = true, true, true
	return command
}

// settingsFromFlags returns, by key, those of settingFlags that a command was given.
func settingsFromFlags(command *cobra.Command) (map[string]string, error) {
	settings := map[string]string{}
	for _, f := range settingFlags {
		if given := command.Flag(f.flag); given != nil && given.Changed {
			settings[f.key] = given.Value.String()
		}
	}
	if problems := config.CheckFlags(settings); len(problems) > 0 {
		return nil, usagef("%s", problems[0])
	}
	return settings, nil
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
	isBridge := err == nil && settings.MCP.Transport == "stdio" && !o.launched && !o.detach && !o.service
	// A daemon with workers needs Temporal's SDK, which only claude-flow-fleet links. The stdio bridge does not.
	if err == nil && settings.Fleet.Temporal.Address != "" && a.fleet == nil && !isBridge {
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
	if isBridge {
		return a.bridge(ctx, nil)
	}
	if err := settings.Held.ErrForPublicPort(); err != nil && !o.private {
		return err
	}
	release, err := p.LockStart(ctx)
	if err != nil {
		return err
	}
	defer release()
	if err := takeOver(ctx, p, settings.MCP, o.private); err != nil {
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
func takeOver(ctx context.Context, p project.Project, settings config.MCP, private bool) error {
	d, err := p.Daemon(ctx)
	if d == nil {
		return err
	}
	if !d.Background {
		return fmt.Errorf("a daemon already runs for %s (pid %d); use it, or end it with `claude-flow stop`", p.Root, d.PID)
	}
	if !private {
		if err := checkPort(ctx, settings, d); err != nil {
			return err
		}
	}
	return stopIfIdle(ctx, p, d)
}

// checkPort fails if the public port is taken by anything but old, so that a start that must fail does not stop a working daemon.
func checkPort(ctx context.Context, settings config.MCP, old *project.Daemon) error {
	port := ":" + strconv.Itoa(settings.Port)
	if errors.Is(tryPort(ctx, settings), syscall.EADDRINUSE) && !strings.HasSuffix(old.URL, port) && !strings.HasSuffix(old.Public, port) {
		return settings.PortInUse()
	}
	return nil
}

// stopIfIdle stops a daemon that has no attempts running, and waits until it has gone.
func stopIfIdle(ctx context.Context, p project.Project, d *project.Daemon) error {
	if err := callDaemon(ctx, d, "system/stop", tools.StopInput{IfIdle: true}, nil); err != nil && !refusedUnprocessed(err) {
		return fmt.Errorf("cannot take over from the running daemon: %s", err.Error())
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
		Listen: !o.background && !o.private, Background: o.background, Service: o.service,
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
