package daemon

import (
	"context"
	"time"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/idle"
	"github.com/claudeflow/claude-flow/mcp/terminal"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/orchestrator/dashboard"
	"github.com/claudeflow/claude-flow/tasks/attempt"
)

// wire builds the parts, and adds what only a running daemon has. It starts nothing but the idle timer.
func (d *Daemon) wire(context.Context) error {
	if d.options.Background {
		d.idleTimer = idle.New(func() time.Duration { return d.settings.Get().Orchestrator.IdleExit.Std() }, func() {
			d.log.Info("stopping, since there has been nothing to do for orchestrator.idleExit")
			d.requestStop()
		})
		d.onClose(d.idleTimer.Stop)
	}
	d.build(d.options.Runtimes)
	d.health = d.newMonitor()
	d.addGauges()
	d.wireServer()
	d.wireDispatcher()
	if err := d.wireTools(); err != nil {
		return err
	}
	apply, err := d.prepareSettings(d.settings.Get())
	if err != nil {
		return err
	}
	apply()
	return d.gateway.Load()
}

func (d *Daemon) wireServer() {
	page := dashboard.Dashboard{DB: d.db}
	d.server.Pages = page.Route
	d.server.Idle = d.idleTimer
	d.server.Ready = d.health.Ready
	d.server.Gate = &auth.Authenticator{
		Settings: d.settings, OwnerToken: auth.NewToken("cf_"), Dashboard: page.Caller, Watch: d.bus.Watch,
		Attempt: func(ctx context.Context, token string) (*auth.Caller, error) {
			return tools.AttemptCaller(ctx, d.db, token)
		},
	}
}

func (d *Daemon) wireDispatcher() {
	p := d.dispatcher
	p.DB, p.Bus, p.Rules, p.Settings = d.db, d.bus, d.rules, d.settings
	p.Runtimes, p.Topology = d.runtimes, d.topology
	p.Log, p.Metrics, p.Idle = d.log, d.pipeline.Metrics, d.idleTimer
	p.Runner = &attempt.Runner{Logs: d.logs, Project: d.project, Repo: d.repo, Settings: d.settings, Driver: d.runtimes.Driver, Environ: d.sources.Environ}
}

// wireTools completes the toolsets, and offers them with the embedding program's tools.
func (d *Daemon) wireTools() error {
	terminals := terminal.NewPool(d.project.WorkDir())
	d.onClose(terminals.Close)
	d.tools.Terminal.Terminals = terminals
	d.tools.Workflows.Files.Shared = d.db.Shared()
	d.tools.System.Health = d.health
	d.tools.Config.Reconfigure = d.reconfigure
	d.tools.Admin.Stop = d.stop
	d.tools.Fleet = tools.FleetTools{
		DB: d.db, Settings: d.settings, Runtimes: d.runtimes, Repo: d.repo, Topology: d.topology, Dispatcher: d.dispatcher,
		Root: d.project.Root, Version: d.server.Version, Namespace: d.startedWith.Fleet.Temporal.Namespace,
	}
	d.pipeline.Approve = tools.Approver{DB: d.db, Bus: d.bus, Rules: d.rules}.Approve
	catalog := d.tools.Catalog()
	catalog.Tools = append(catalog.Tools, d.options.Tools...)
	return d.pipeline.SetCatalog(catalog)
}
