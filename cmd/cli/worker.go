package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/endpoint"
	"github.com/claudeflow/claude-flow/internal/logging"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/tasks/attempt"
)

// fleetProgram is the build of this program that has a Fleet.
const fleetProgram = "claude-flow-fleet"

// Fleet is the code that needs Temporal's SDK.
type Fleet struct {
	Dial cluster.Dialer
	Work func(ctx, force context.Context, runner *attempt.Runner, daemon *mcp.Client, places int, log *zap.Logger) error
}

// findFleet looks beside this program before PATH, so that the two have the same version.
func findFleet() (string, error) {
	self, _ := os.Executable()
	for _, name := range []string{filepath.Join(filepath.Dir(self), fleetProgram), fleetProgram} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("workers and fleet.temporal need the program %s, which is neither beside claude-flow nor on PATH; install it from the same release", fleetProgram)
}

// execFleet replaces this process with fleetProgram, on the same command line. It returns only on failure.
func execFleet() error {
	path, err := findFleet()
	if err != nil {
		return err
	}
	return syscall.Exec(path, append([]string{path}, os.Args[1:]...), os.Environ())
}

func (a *app) worker() *cobra.Command {
	var places int
	var temporalAddress string
	command := &cobra.Command{
		Use: "worker", Short: "Run a daemon's attempts on this machine, as Temporal sends them",
		Long: `Run a daemon's attempts on this machine, as Temporal sends them.

Run it in a clone of the project, with the daemon's URL and a token that has the permission fleet.work.
It takes commands, merges, and the agents whose programs are installed here.
On Ctrl-C or SIGTERM it waits for running attempts; a second signal interrupts them.`,
		Example: `  CLAUDE_FLOW_TOKEN=$TOKEN claude-flow worker --url http://boss:3000 --temporal boss:7233 --places 4`,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			url, token := a.remote()
			switch {
			case url == "":
				return usagef("a worker needs its daemon's URL, in --url or CLAUDE_FLOW_URL")
			case places < 1 || places > 10_000:
				return usagef("--places must be from 1 to 10000")
			case a.fleet == nil:
				return execFleet()
			}
			return a.runWorker(command.Context(), url, token, temporalAddress, places)
		},
	}
	command.Flags().IntVar(&places, "places", 4, "how many attempts to run at once")
	command.Flags().StringVar(&temporalAddress, "temporal", "", "Temporal's HOST:PORT (default: fleet.temporal.address)")
	return command
}

func (a *app) runWorker(ctx context.Context, url, token, temporalAddress string, places int) error {
	e, err := endpoint.Parse(url, token)
	if err != nil {
		return usageError{err}
	}
	daemon, _ := mcp.NewClient(url, token) // it fails only if Parse does
	defer daemon.Close()
	p, err := a.project(ctx)
	if err != nil {
		return err
	}
	sources := a.sources(p)
	sources.Only = []string{"fleet", "logging", "sandbox"}
	if temporalAddress != "" {
		sources.Flags = map[string]string{"fleet.temporal.address": temporalAddress}
	}
	if _, err := a.askTrust(ctx, sources); err != nil {
		return err
	}
	if err := sources.Trust.Register(); err != nil {
		return err
	}
	settings, err := config.Load(sources)
	if err != nil {
		return err
	} else if settings.Held != nil {
		return settings.Held.Err()
	} else if settings.Fleet.Temporal.Address == "" {
		return usagef("a worker needs Temporal's address, in --temporal or fleet.temporal.address")
	}
	// List the token as a secret, so that no attempt inherits or logs it under any variable name.
	settings.MCP.Auth.Tokens = []config.Token{{Token: token}}
	workerState := p.Worker()
	if err := errors.Join(p.Prepare(), workerState.Prepare()); err != nil {
		return err
	}
	lock, err := workerState.AcquireLock(ctx)
	if errors.Is(err, project.ErrLocked) {
		return fmt.Errorf("a worker already runs in %s; give each a clone of its own", p.Root)
	} else if err != nil {
		return err
	}
	ctx, stop := cancelOnHangUp(ctx)
	defer stop()
	live := config.NewLive(settings)
	log, _ := logging.New(os.Stderr, live)
	runner := &attempt.Runner{Project: workerState, Settings: live, Trust: sources.Trust, Environ: sources.Environ, URL: e.Base}
	return errors.Join(a.fleet.Work(ctx, a.forceCtx, runner, daemon, places, log), lock.Release())
}

// cancelOnHangUp is for a long-running command. It survives SIGPIPE from a closed log, and makes SIGHUP (a closed
// terminal) stop the command as cleanly as Ctrl-C does.
func cancelOnHangUp(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if signal.Ignored(syscall.SIGHUP) {
		return ctx, func() {}
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}
