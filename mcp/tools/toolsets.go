package tools

import (
	"context"
	"time"

	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/audit"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/trust"
	"github.com/claudeflow/claude-flow/mcp/gateway"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/mcp/server"
	"github.com/claudeflow/claude-flow/mcp/terminal"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/orchestrator/dispatch"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/orchestrator/maintenance"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/logs"
)

// AgentTools manage the roster.
type AgentTools struct {
	DB    *store.DB
	Bus   *events.Bus
	Rules *lifecycle.Rules
	Paths Paths
}

// TaskTools create, follow and steer tasks, and let external agents work on them.
type TaskTools struct {
	DB             *store.DB
	Bus            *events.Bus
	Rules          *lifecycle.Rules
	Settings       *config.Live
	Runtimes       *runtimes.Set
	Repo           *checkout.Repo
	Topology       cluster.Topology
	Logs           logs.Folder
	NoticeLandings NoticeLandings
	Paths          Paths

	cache taskCache
}

// MemoryTools read and write the memory that agents share.
type MemoryTools struct {
	DB       *store.DB
	Rules    *lifecycle.Rules
	Settings *config.Live
	Paths    Paths
}

// WorkflowTools save, run and schedule workflows.
type WorkflowTools struct {
	DB             *store.DB
	Bus            *events.Bus
	Rules          *lifecycle.Rules
	Project        project.Project
	Paths          Paths
	Files          *WorkflowFiles
	Settings       *config.Live
	Runtimes       *runtimes.Set
	DefaultRuntime func(context.Context) string
}

// SystemTools inspect and stop the daemon.
type SystemTools struct {
	DB       *store.DB
	Rules    *lifecycle.Rules
	Settings *config.Live
	Runtimes *runtimes.Set
	Audit    *audit.Log
	Gateway  *gateway.Gateway
	Pipeline *pipeline.Pipeline
	Server   *server.Server
	Health   *maintenance.Monitor
	Trust    *trust.Guard
	Root     string
	Environ  []string
	Started  time.Time

	DefaultRuntime func(context.Context) string
	// Stop begins to shut down. With ifIdle it refuses while attempts run, and with now it does not wait for them.
	Stop           func(ifIdle, now bool) error
	NoticeLandings NoticeLandings
}

// ConfigTools read and change the settings.
type ConfigTools struct {
	DB       *store.DB
	Settings *config.Live
	Sources  config.Sources
	Audit    *audit.Log
	Gateway  *gateway.Gateway
	// Check returns what would keep a daemon from starting with the settings, and adds to their warnings.
	Check func(*config.Config) error
	// Reconfigure applies the settings that next returns, once save has succeeded. With relisten, a new mcp.port takes effect at once.
	// It returns the changed keys that took effect, and those that wait for a restart.
	Reconfigure func(next func() (c *config.Config, save func() error, err error), relisten bool) (applied, waiting []string, err error)
}

// TerminalTools run commands on the daemon's machine.
type TerminalTools struct {
	Settings  *config.Live
	Paths     Paths
	Audit     *audit.Log
	Terminals *terminal.Pool
	Environ   []string
}

// GatewayTools (tools/*) find, explain and call other tools, above all those of upstream servers.
type GatewayTools struct {
	DB       *store.DB
	Settings *config.Live
	Gateway  *gateway.Gateway
	Pipeline *pipeline.Pipeline
}

// ApprovalTools ask for, list and answer approvals.
type ApprovalTools struct {
	DB    *store.DB
	Bus   *events.Bus
	Rules *lifecycle.Rules
}

// ExtraTools are listed only if mcp.toolsets names extras.
type ExtraTools struct {
	Settings *config.Live
	Paths    Paths
}

// FleetTools are the unlisted methods that workers call.
type FleetTools struct {
	DB         *store.DB
	Settings   *config.Live
	Runtimes   *runtimes.Set
	Repo       *checkout.Repo
	Topology   cluster.Topology
	Dispatcher *dispatch.Dispatcher
	Root       string
	Version    string
	// Namespace and QueuePrefix locate the project's Temporal queues, as they were when the daemon started.
	Namespace, QueuePrefix string
}

// NoticeLandings records the merges and reverts that were made by hand, of recent tasks and of those named. It is nil offline.
type NoticeLandings func(ctx context.Context, taskIDs ...string)

func (notice NoticeLandings) run(ctx context.Context, taskIDs ...string) {
	if notice != nil {
		notice(ctx, taskIDs...)
	}
}
