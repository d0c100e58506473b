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

// fleetProgram is the twin of this program that has a Fleet.
const fleetProgram = "claude-flow-fleet"

// Fleet is the code that needs Temporal's SDK.
type Fleet struct {
	Dial cluster.Dialer
	Work func(ctx, hurry context.Context, runner *attempt.Runner, daemon *mcp.Client, places int, log *zap.Logger) error
}

// findFleet looks beside this program first, so that the two are one version.
func findFleet() (string, error) {
	self, _ := os.Executable()
	for _, name := range []string{filepath.Join(filepath.Dir(self), fleetProgram), fleetProgram} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("workers and fleet.temporal need the program %s, which is neither beside claude-flow nor on PATH; install it from the same release", fleetProgram)
}

// handOver has the twin run this command line, in this process. It returns only if that cannot be done.
func handOver() error {
	path, err := findFleet()
	if err != nil {
		return err
	}
	return syscall.Exec(path, append([]string{path}, os.Args[1:]...), os.Environ())
}

func (a *app) worker() *cobra.Command {
	var places int
	var address string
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
				return handOver()
			}
			return a.work(command.Context(), url, token, address, places)
		},
	}
	command.Flags().IntVar(&places, "places", 4, "how many attempts to run at once")
	command.Flags().StringVar(&address, "temporal", "", "Temporal's HOST:PORT (default: fleet.temporal.address)")
	return command
}

func (a *app) work(ctx context.Context, url, token, address string, places int) error {
	at, err := endpoint.Parse(url, token)
	daemon, _ := mcp.NewClient(url, token) // which fails only as that does
	if err != nil {
		return usageError{err}
	}
	defer daemon.Close()
	p, err := a.project(ctx)
	if err != nil {
		return err
	}
	sources := a.sources(p)
	if sources.Only = []string{"fleet", "logging"}; address != "" {
		sources.Flags = map[string]string{"fleet.temporal.address": address}
	}
	settings, err := config.Load(sources)
	if err != nil {
		return err
	} else if settings.Fleet.Temporal.Address == "" {
		return usagef("a worker needs Temporal's address, in --temporal or fleet.temporal.address")
	}
	// The token is noted as one of its own, so that no attempt inherits or logs it under any name.
	settings.MCP.Auth.Tokens = []config.Token{{Token: token}}
	own := project.Project{Root: p.Root, State: p.File("worker")}
	if err := errors.Join(p.Prepare(), own.Prepare()); err != nil {
		return err
	}
	lock, err := own.Own(ctx)
	if errors.Is(err, project.ErrOwned) {
		return fmt.Errorf("a worker already runs in %s; give each a clone of its own", p.Root)
	} else if err != nil {
		return err
	}
	ctx, stop := untilHangUp(ctx)
	defer stop()
	live := config.NewLive(settings)
	log, _ := logging.New(os.Stderr, live)
	runner := &attempt.Runner{Project: own, Settings: live, Environ: sources.Environ, URL: at.Base}
	return errors.Join(a.fleet.Work(ctx, a.insistent, runner, daemon, places, log), lock.Release())
}

// untilHangUp is for a command that stays. The reader of its log may go away, and a closed terminal should stop it as cleanly as Ctrl-C does.
func untilHangUp(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if signal.Ignored(syscall.SIGHUP) {
		return ctx, func() {}
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}
