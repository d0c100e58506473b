package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/orchestrator/daemon"
	"github.com/claudeflow/claude-flow/orchestrator/maintenance"
)

// finding is one thing that doctor looked at. A Status of warning limits what works, and one of failed keeps something from working.
type finding struct {
	Check   string `json:"check"`
	Status  string `json:"status"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

type checkup []finding

func (c *checkup) ok(check, message string) { *c = append(*c, finding{check, "ok", message, ""}) }

func (c *checkup) warn(check, message, remedy string) {
	*c = append(*c, finding{check, "warning", message, remedy})
}

func (c *checkup) fail(check, message, remedy string) {
	*c = append(*c, finding{check, "failed", message, remedy})
}

// failWith takes an error of ours, which ends in its remedy.
func (c *checkup) failWith(check, problem, otherwise string) {
	if at := strings.LastIndex(problem, "; "); at > 0 {
		problem, otherwise = problem[:at], problem[at+2:]
	}
	c.fail(check, problem, otherwise)
}

func (a *app) doctor() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the settings, the database, git, the agent CLIs, the servers and the port",
		Long: `Check the settings, the database, git, the agent CLIs, the servers and the port.
It starts nothing. If a daemon is running, it shows what that sees. The exit status is 1 if any check failed.`,
		Example: "  claude-flow doctor",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			p, err := a.localProject(command.Context(), "doctor")
			if err != nil {
				return err
			}
			a.warned = true
			found := a.examine(command.Context(), p)
			if a.json {
				err = printJSON(found)
			}
			for _, f := range found {
				if f.Status == "failed" {
					err = errReported
				}
				if a.json {
					continue
				}
				if say("%-7s  %-9s  %s", state(f.Status), bold.of(f.Check), f.Message); f.Remedy != "" {
					say("%20s%s", "", cyan.of(f.Remedy))
				}
			}
			return err
		},
	}
}

func (a *app) examine(ctx context.Context, p project.Project) (c checkup) {
	patient, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	daemon, daemonErr := p.Daemon(patient)
	a.shareSettingsFile(p, daemon)
	var seen tools.Environment
	_, settings, err := a.settings(ctx)
	if err == nil {
		seen, err = a.ownEnvironment(ctx, p, settings)
	}
	if c.settings(settings, err); err != nil { // the rest is then checked as if there were none
		settings = config.Default()
		seen, _ = a.ownEnvironment(ctx, p, settings)
		settings.Store.URL, _ = a.storeURL(p) // but for this one, or the wrong database would be checked
	}
	if daemon != nil {
		seen = tools.Environment{}
		daemonErr = a.call(patient, false, "system/environment", nil, &seen)
	}
	c.daemon(p, daemon, daemonErr)
	var report maintenance.HealthReport
	if daemon != nil && a.call(patient, false, "system/health", tools.HealthQuery{Deep: true}, &report) == nil && report.Components["store"].Message != "" {
		c.failWith("database", report.Components["store"].Message, "")
	} else {
		c.store(ctx, p, settings.Store.URL, report.Components != nil)
	}
	c.git(ctx, p)
	if _, hasFleet := report.Components["temporal"]; hasFleet || daemon == nil && settings.Fleet.Temporal.Address != "" {
		c.fleet(report)
	} else if daemonErr == nil {
		c.runtimes(seen, settings)
	}
	if daemonErr == nil {
		c.upstreams(seen)
		c.variables(seen.Withheld)
	}
	c.port(ctx, settings.MCP, daemon)
	c.path()
	return c
}

// ownEnvironment returns what a daemon started from here would see.
func (a *app) ownEnvironment(ctx context.Context, p project.Project, settings *config.Config) (seen tools.Environment, err error) {
	unstarted, err := daemon.NewOffline(p, a.sources(p), settings, nil)
	if err == nil {
		err = unstarted.Call(ctx, "system/environment", nil, &seen)
	}
	return seen, err
}
