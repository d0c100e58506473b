package daemon

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/audit"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/version"
	"github.com/claudeflow/claude-flow/mcp/gateway"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/mcp/server"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/logs"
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
}

// build makes the rest of the parts, and starts none of them. ownRuntimes are those of an embedding program.
func (p *parts) build(ownRuntimes map[string]agents.Runtime) {
	environ := p.sources.Environ
	p.logs = logs.Folder(p.project.File("logs"))
	p.runtimes = runtimes.New(p.project.Root, environ, ownRuntimes)
	p.repo = checkout.Open(p.project, environ)
	p.rules = lifecycle.New(p.settings, p.runtimes, p.repo, p.topology)
	p.pipeline = &pipeline.Pipeline{Settings: p.settings, Audit: p.audit, Metrics: metrics.New(), Log: p.log}
	p.gateway = &gateway.Gateway{Project: p.project, Settings: p.settings, Pipeline: p.pipeline, Environ: environ, Log: p.log}
	p.server = &server.Server{Pipeline: p.pipeline, Bus: p.bus, Version: version.String()}
	p.tools = p.newToolsets()
}

// newToolsets gives the tools all but what only a running daemon has, which Daemon.wireTools adds.
func (p *parts) newToolsets() *tools.Toolsets {
	paths := tools.Paths{Project: p.project, Settings: p.settings}
	files := &tools.WorkflowFiles{DB: p.db, Project: p.project, Paths: paths}
	return &tools.Toolsets{
		Agents: tools.AgentTools{DB: p.db, Bus: p.bus, Rules: p.rules, Paths: paths},
		Tasks: tools.TaskTools{
			DB: p.db, Bus: p.bus, Rules: p.rules, Settings: p.settings, Runtimes: p.runtimes, Repo: p.repo, Topology: p.topology, Logs: p.logs,
		},
		Memory: tools.MemoryTools{DB: p.db, Settings: p.settings, Paths: paths},
		Workflows: tools.WorkflowTools{
			DB: p.db, Bus: p.bus, Rules: p.rules, Project: p.project, Paths: paths, Files: files, DefaultRuntime: p.defaultRuntime,
			Planner: &tools.Planner{
				DB: p.db, Project: p.project, Settings: p.settings, Runtimes: p.runtimes, Rules: p.rules, Paths: paths, Files: files,
			},
		},
		System: tools.SystemTools{
			DB: p.db, Rules: p.rules, Settings: p.settings, Gateway: p.gateway, Pipeline: p.pipeline,
			Sessions: p.server.Sessions, Version: p.server.Version, Started: p.started,
		},
		Config: tools.ConfigTools{
			DB: p.db, Settings: p.settings, Sources: p.sources, Audit: p.audit, Gateway: p.gateway, Check: p.checkSettings,
		},
		Terminal:  tools.TerminalTools{Settings: p.settings, Paths: paths, Audit: p.audit, Environ: p.sources.Environ},
		Gateway:   tools.GatewayTools{DB: p.db, Settings: p.settings, Gateway: p.gateway, Pipeline: p.pipeline},
		Approvals: tools.ApprovalTools{DB: p.db, Rules: p.rules},
		Extras:    tools.ExtraTools{Settings: p.settings, Paths: paths},
		Admin: tools.AdminTools{
			DB: p.db, Settings: p.settings, Runtimes: p.runtimes, Audit: p.audit, Gateway: p.gateway,
			Root: p.project.Root, Version: p.server.Version, Environ: p.sources.Environ, DefaultRuntime: p.defaultRuntime,
		},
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
