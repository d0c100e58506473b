package daemon

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/audit"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/idle"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/version"
	"github.com/claudeflow/claude-flow/mcp/gateway"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/mcp/server"
	"github.com/claudeflow/claude-flow/mcp/terminal"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/orchestrator/dashboard"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/orchestrator/maintenance"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/deliver"
	"github.com/claudeflow/claude-flow/tasks/logs"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// parts are what both a daemon and an offline reader are made of.
type parts struct {
	// These are set before build is called.
	project  project.Project
	sources  config.Sources
	settings *config.Live
	started  time.Time
	log      *zap.Logger
	db       *store.DB
	bus      *events.Bus // nil offline
	audit    *audit.Log
	topology cluster.Topology
	fleet    lateFleet

	logs     logs.Folder
	runtimes *runtimes.Set
	repo     *checkout.Repo
	rules    *lifecycle.Rules
	pipeline *pipeline.Pipeline
	gateway  *gateway.Gateway
	server   *server.Server
	tools    *tools.Toolsets
	landings *maintenance.Landings // nil offline
}

// build makes the rest of the parts, and starts none of them. ownRuntimes are those of an embedding program.
func (p *parts) build(ownRuntimes map[string]agents.Runtime) {
	environ := p.sources.Environ
	p.logs = logs.Folder(p.project.File("logs"))
	p.runtimes = runtimes.New(p.project, environ, ownRuntimes)
	p.repo = checkout.Open(p.project, environ, p.settings.Sandbox(p.project, environ))
	p.repo.Trust = p.sources.Trust
	p.rules = lifecycle.New(p.settings, p.runtimes, p.repo, p.topology)
	p.pipeline = &pipeline.Pipeline{Settings: p.settings, Audit: p.audit, Metrics: metrics.New(), Log: p.log}
	p.gateway = &gateway.Gateway{Project: p.project, Settings: p.settings, Trust: p.sources.Trust, Pipeline: p.pipeline, Environ: environ, Log: p.log}
	p.server = &server.Server{Pipeline: p.pipeline, Upstreams: p.gateway, Bus: p.bus, Version: version.String()}
	p.tools = p.newToolsets()
}

// newToolsets gives the tools all but what only a running daemon has, which Daemon.wireTools adds.
func (p *parts) newToolsets() *tools.Toolsets {
	paths := tools.Paths{Project: p.project, Settings: p.settings}
	return &tools.Toolsets{
		Agents: tools.AgentTools{DB: p.db, Bus: p.bus, Rules: p.rules, Paths: paths},
		Tasks: tools.TaskTools{
			DB: p.db, Bus: p.bus, Rules: p.rules, Settings: p.settings, Runtimes: p.runtimes, Repo: p.repo, Topology: p.topology, Logs: p.logs, Paths: paths,
		},
		Memory: tools.MemoryTools{DB: p.db, Rules: p.rules, Settings: p.settings, Paths: paths},
		Workflows: tools.WorkflowTools{
			DB: p.db, Bus: p.bus, Rules: p.rules, Settings: p.settings, Runtimes: p.runtimes, DefaultRuntime: p.defaultRuntime,
			Project: p.project, Paths: paths, Files: &tools.WorkflowFiles{DB: p.db, Project: p.project, Paths: paths, Trust: p.sources.Trust},
		},
		System: tools.SystemTools{
			DB: p.db, Rules: p.rules, Settings: p.settings, Runtimes: p.runtimes, Audit: p.audit, Gateway: p.gateway, Pipeline: p.pipeline,
			Server: p.server, Root: p.project.Root, Environ: p.sources.Environ, Started: p.started, DefaultRuntime: p.defaultRuntime,
			Trust: p.sources.Trust,
		},
		Config: tools.ConfigTools{
			DB: p.db, Settings: p.settings, Sources: p.sources, Audit: p.audit, Gateway: p.gateway, Check: p.checkSettings,
		},
		Terminal:  tools.TerminalTools{Settings: p.settings, Paths: paths, Audit: p.audit, Environ: p.sources.Environ},
		Gateway:   tools.GatewayTools{DB: p.db, Settings: p.settings, Gateway: p.gateway, Pipeline: p.pipeline},
		Approvals: tools.ApprovalTools{DB: p.db, Bus: p.bus, Rules: p.rules},
		Extras:    tools.ExtraTools{Settings: p.settings, Paths: paths},
	}
}

// defaultRuntime falls back on what this machine has, if the store cannot say what the other machines have.
func (p *parts) defaultRuntime(ctx context.Context) string {
	name := p.runtimes.Default()
	if p.topology.Distributed() && p.db != nil {
		_ = p.db.Read(ctx, func(tx *store.Tx) error { name = p.rules.DefaultRuntime(tx); return nil })
	}
	return name
}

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
	d.gateway.Reloaded, d.gateway.Idle = d.publishHeld, d.idleTimer
	return d.gateway.Load()
}

// firstRequestGrace is how long a daemon waits for the command that started it, however short orchestrator.idleExit is.
const firstRequestGrace = 30 * time.Second

func (d *Daemon) wireServer() {
	page := dashboard.Dashboard{DB: d.db, Settings: d.settings, Project: d.project}
	d.server.Pages = page.Route
	d.server.Idle = d.idleTimer
	if d.idleTimer != nil {
		release, _ := d.idleTimer.Hold()
		d.server.OnRequest = sync.OnceFunc(release)
		grace := time.AfterFunc(firstRequestGrace, d.server.OnRequest)
		d.onClose(func() { grace.Stop() })
	}
	d.server.Ready = d.health.Ready
	d.server.Gate = &auth.Authenticator{
		Settings: d.settings, OwnerToken: auth.NewToken("cf_"), Dashboard: page.Caller, Watch: d.bus.Watch,
		Attempt: func(ctx context.Context, token string) (*auth.Caller, error) {
			return tools.AttemptCaller(ctx, d.db, func(tx *store.Tx) (*taskdb.Lease, error) { return taskdb.LeaseByToken(tx, token) })
		},
		Sandboxed: func(ctx context.Context, mark uint64) (*auth.Caller, error) {
			return tools.AttemptCaller(ctx, d.db, func(tx *store.Tx) (*taskdb.Lease, error) { return d.dispatcher.LeaseByMark(tx, mark) })
		},
	}
}

func (d *Daemon) wireDispatcher() {
	p := d.dispatcher
	p.DB, p.Bus, p.Rules, p.Settings = d.db, d.bus, d.rules, d.settings
	p.Runtimes, p.Topology = d.runtimes, d.topology
	p.Log, p.Metrics, p.Idle = d.log, d.pipeline.Metrics, d.idleTimer
	p.Runner = &attempt.Runner{Logs: d.logs, Project: d.project, Repo: d.repo, Settings: d.settings, Driver: d.runtimes.Driver, Environ: d.sources.Environ}
	p.Runner.Trust = d.sources.Trust
	forges := &deliver.Forges{Repo: d.repo, Settings: d.settings, Environ: d.sources.Environ}
	d.rules.Forges, d.repo.Login = forges, forges.Login
	d.pullRequests = &maintenance.PullRequests{DB: d.db, Bus: d.bus, Rules: d.rules, Forges: forges, Idle: d.idleTimer, Log: d.log, Turn: semaphore.NewWeighted(1)}
	p.RefreshPullRequest = d.pullRequests.Refresh
}

// wireTools completes the toolsets, and offers them with the embedding program's tools.
func (d *Daemon) wireTools() error {
	terminals := terminal.NewPool(d.project.WorkDir())
	d.onClose(terminals.Close)
	d.tools.Terminal.Terminals = terminals
	d.tools.Workflows.Files.Shared = d.db.Shared()
	d.tools.System.Health = d.health
	d.tools.Config.Reconfigure = d.reconfigure
	d.tools.System.Stop = d.stop
	d.landings = maintenance.NewLandings(d.db, d.bus, d.repo, d.log)
	d.onClose(d.landings.Close)
	d.tools.Tasks.NoticeLandings, d.tools.System.NoticeLandings = d.landings.Notice, d.landings.Notice
	d.tools.Fleet = tools.FleetTools{
		DB: d.db, Settings: d.settings, Runtimes: d.runtimes, Repo: d.repo, Topology: d.topology, Dispatcher: d.dispatcher,
		Root: d.project.Root, Version: d.server.Version, Namespace: d.startedWith.Fleet.Temporal.Namespace,
	}
	d.pipeline.Approve, d.pipeline.MaskParams = d.tools.Approvals.Approve, d.tools.Tasks.MaskParams
	catalog := d.tools.Catalog()
	catalog.Tools = append(catalog.Tools, d.options.Tools...)
	return d.pipeline.SetCatalog(catalog)
}
