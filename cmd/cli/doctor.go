package cli

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/orchestrator/daemon"
	"github.com/claudeflow/claude-flow/orchestrator/maintenance"
)

// finding is the result of one check. Status is ok, warning (a feature is limited) or failed (something cannot work).
type finding struct {
	Check   string `json:"check"`
	Status  string `json:"status"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

type findings []finding

func (c *findings) ok(check, message string) { *c = append(*c, finding{check, "ok", message, ""}) }

func (c *findings) warn(check, message, remedy string) {
	*c = append(*c, finding{check, "warning", message, remedy})
}

func (c *findings) fail(check, message, remedy string) {
	*c = append(*c, finding{check, "failed", message, remedy})
}

// failFromError splits a message of the form "problem; remedy". The given remedy is for a message that has none.
func (c *findings) failFromError(check, problem, remedy string) {
	if at := strings.LastIndex(problem, "; "); at > 0 {
		problem, remedy = problem[:at], problem[at+2:]
	}
	c.fail(check, problem, remedy)
}

func (a *app) doctor() *cobra.Command {
	var verify bool
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the settings, the database, git, the sandbox, the agent CLIs, the servers and the port",
		Long: `Check the settings, the database, git, the sandbox, the agent CLIs, the servers and the port.
If a daemon is running, it shows what that sees. The exit status is 1 if any check failed.

It starts nothing, so it does not test logins. With --verify it also makes a checkout of the
base, and runs the set-up and the checks there in the sandbox, as an attempt would.`,
		Example: `  claude-flow doctor
  claude-flow doctor --verify`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.runDoctor(command.Context(), verify) },
	}
	command.Flags().BoolVar(&verify, "verify", false, "rehearse the set-up and the checks in a checkout")
	return command
}

func (a *app) runDoctor(ctx context.Context, verify bool) error {
	p, err := a.localProject(ctx, "doctor")
	if err != nil {
		return err
	}
	a.warned = true
	var found []stepFinding
	show := func(more []stepFinding) {
		if found = append(found, more...); !a.json {
			printFindings(more)
		}
	}
	for _, f := range a.diagnose(ctx, p) {
		show([]stepFinding{{finding: f}})
	}
	if verify {
		steps, err := a.rehearse(ctx, p)
		if err != nil {
			return err
		}
		show(steps)
	}
	if a.json {
		err = printJSON(found)
	}
	if anyFailed(found) {
		return errReported
	}
	return err
}

func (a *app) diagnose(ctx context.Context, p project.Project) (c findings) {
	deadlineCtx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	running, daemonErr := p.Daemon(deadlineCtx)
	a.useDaemonSettings(p, running)
	var env tools.Environment
	_, settings, err := a.settings(ctx)
	if err == nil {
		env, err = a.localEnvironment(ctx, p, settings)
	}
	c.settings(settings, err)
	if err != nil { // check the rest with the default settings
		settings = config.Default()
		env, _ = a.localEnvironment(ctx, p, settings)
		settings.Store.URL, _ = a.storeURL(p) // except store.url, or the wrong database would be checked
	}
	if running != nil {
		env = tools.Environment{}
		daemonErr = a.call(deadlineCtx, false, "system/environment", nil, &env)
	}
	c.trust(a.guard(p), env)
	c.daemon(p, running, daemonErr)
	var report maintenance.HealthReport
	if running != nil && a.call(deadlineCtx, false, "system/health", tools.HealthQuery{Deep: true}, &report) == nil && report.Components["store"].Message != "" {
		c.failFromError("database", report.Components["store"].Message, "")
	} else {
		c.store(ctx, p, settings.Store.URL, report.Components != nil)
	}
	c.git(ctx, p, a.sources(p).Trust)
	c.sandbox(settings.SandboxFor(p, os.Environ()))
	if _, hasFleet := report.Components["temporal"]; hasFleet || running == nil && settings.Fleet.Temporal.Address != "" {
		c.fleet(report)
	} else if daemonErr == nil {
		c.runtimes(env, settings)
		c.reviewer(env.Runtimes, settings.Orchestrator.Review)
	}
	if daemonErr == nil {
		c.upstreams(env)
		c.variables(env.Withheld)
	}
	c.port(ctx, settings.MCP, running)
	c.path()
	return c
}

// localEnvironment returns what a daemon started from here would see.
func (a *app) localEnvironment(ctx context.Context, p project.Project, settings *config.Config) (tools.Environment, error) {
	return offlineEnvironment(ctx, p, a.sources(p), settings)
}

func offlineEnvironment(ctx context.Context, p project.Project, sources config.Sources, settings *config.Config) (env tools.Environment, err error) {
	offline, err := daemon.NewOffline(p, sources, settings, nil)
	if err == nil {
		err = offline.Call(ctx, "system/environment", nil, &env)
	}
	return env, err
}
