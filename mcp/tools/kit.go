// Package tools defines what the daemon offers: a file for each tool, resource and prompt.
//
// A tool's file holds all of it: name, description, types, permission, example
// and handler. tools/list and docs/tools.md are derived from these, and a test runs every example.
//
// Package call has checked the input and the permission before a handler runs. The handler checks what depends on the
// arguments, by the rules in access.go, and leaves changes of tasks to package lifecycle. Kit.Catalog lists all of them,
// and agents_info.go is the one to read first. A type is exported where the command line or a worker uses it too.
package tools

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/audit"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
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

// Kit is what the tools work with.
type Kit struct {
	Project    project.Project
	Settings   *config.Live
	Sources    config.Sources
	DB         *store.DB
	Bus        *events.Bus
	Audit      *audit.Log
	Rules      *lifecycle.Rules
	Runtimes   *runtimes.Set
	Repo       *checkout.Repo
	Topology   cluster.Topology
	Dispatcher *dispatch.Dispatcher
	// Temporal is as it was set when the daemon started, and QueuePrefix is empty if it was not.
	Temporal    config.Temporal
	QueuePrefix string
	Gateway     *gateway.Gateway
	Logs        logs.Folder
	Terminals   *terminal.Pool
	Health      *maintenance.Monitor
	Pipeline    *pipeline.Pipeline
	Server      *server.Server
	Daemon      Daemon
	Started     time.Time

	saving sync.Mutex // held to look at a workflow's file and write it
	seen   lastSeen
}

// Daemon is what the tools may ask of the process around them.
type Daemon interface {
	// Stop begins to shut down. With ifIdle it refuses while attempts run, and with now it does not wait for them.
	Stop(ifIdle, now bool) error
	// Reconfigure puts in force the settings that next returns, after save has succeeded. It says which changed keys took effect and which wait for a restart.
	Reconfigure(next func() (c *config.Config, save func() error, err error), relisten bool) (applied, waiting []string, err error)
}

const instructions = `claude-flow runs coding agents and shell commands as durable tasks, and checks their work itself.

The loop:
1. agentsSpawn, if you want a particular role, runtime or model. Otherwise an agent is made when a task needs one.
2. tasksCreate, with a description that stands alone and verify commands that prove the work. Order tasks with dependencies.
3. tasksWait until done is true. Each call returns within 45 s, and the work goes on whether or not you wait.
4. Read the evidence. Trust status, verified and checks, which the daemon saw, over output.text, which is the agent's own account. tasksLogs has the transcript.
5. After a failure, tasksRetry with feedback. If a task does not start, its waitingOn says why.
6. In a git repository an agent works on a branch of its own. Read it with tasksStatus and diff, and land it with tasksMerge, or create the task with merge.

Search memoryQuery before you start, and memoryStore what others should know. systemStatus shows what needs a person. The last six characters of an id stand for it.`

// Catalog returns all that is built in.
func (k *Kit) Catalog() pipeline.Catalog {
	return pipeline.Catalog{
		Instructions: instructions,
		Tools: []*pipeline.Tool{
			k.agentsSpawn(), k.agentsList(), k.agentsInfo(), k.agentsTerminate(),
			k.tasksCreate(), k.tasksList(), k.tasksStatus(), k.tasksWait(), k.tasksLogs(), k.tasksAssign(), k.tasksCancel(), k.tasksRetry(),
			k.tasksMerge(), k.tasksClaim(), k.tasksProgress(), k.tasksComplete(),
			k.memoryStore(), k.memoryQuery(), k.memoryUpdate(), k.memoryDelete(), k.memoryExport(), k.memoryImport(),
			k.workflowCreate(), k.workflowList(), k.workflowExecute(), k.workflowStatus(), k.workflowCancel(), k.workflowSchedule(),
			k.systemStatus(), k.systemMetrics(), k.systemHealth(),
			k.configGet(), k.configValidate(), k.configUpdate(),
			k.terminalExecute(), k.terminalCreate(), k.terminalList(), k.terminalClose(),
			k.toolsSearch(), k.toolsInvoke(), k.toolsTrace(), k.approvalsList(), k.approvalsDecide(), k.systemLogs(),
			k.countLines(), k.queryDB(),
			k.tasksOpen(), k.workflowRetry(), k.systemInfo(), k.toolsSchema(), k.eventsList(), k.auditList(), k.configReload(), k.systemStop(),
			k.systemSpending(), k.systemEnvironment(), k.dashboardLink(),
			k.fleetJoin(), k.fleetTake(), k.fleetReport(),
		},
		Resources: k.resources(),
		Prompts:   []pipeline.Prompt{summarise(), planPrompt(), k.review()},
		IDs:       k.ids,
	}
}

// Prepare checks in settings what takes the catalog and the runtimes to check, and returns the function that puts their runtimes in force.
func (k *Kit) Prepare(c *config.Config) (apply func(), err error) {
	if err := k.Pipeline.CheckToolsets(c.MCP.Toolsets); err != nil {
		return nil, fmt.Errorf("wrong setting: mcp.toolsets: %w", err)
	}
	c.Warnings = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Warnings, k.Pipeline.IdlePermissions(c.MCP.Auth)))))
	for _, hook := range c.Orchestrator.OnEvent {
		if err := fault.Problems(events.Filter(hook.Types).Problems()); err != nil {
			return nil, fmt.Errorf("wrong setting: orchestrator.onEvent: %w", err)
		}
	}
	if c.Fleet.Temporal.Address != "" && c.Orchestrator.Remote == "" && project.InRepository(k.Project.Root) {
		return nil, fault.New(fault.Invalid, "wrong setting: workers share a git repository only through a remote, so fleet.temporal needs orchestrator.remote, such as origin")
	}
	return k.Runtimes.Prepare(c)
}

// ids serves completion. table comes from a definition here, never from a caller.
func (k *Kit) ids(ctx context.Context, table, prefix string) ([]string, error) {
	return store.View(ctx, k.DB, func(tx *store.Tx) ([]string, error) {
		return store.Column[string](tx, "SELECT id FROM "+table+" WHERE id >= ? AND id < ? ORDER BY id DESC LIMIT 101", prefix, prefix+"~")
	})
}

// listing ends the result of every list.
type listing struct {
	Count int `json:"count" jsonschema:"How many are here"`
	Total int `json:"total" jsonschema:"How many match in all"`
}

type warned struct {
	Warnings []string `json:"warnings" jsonschema:"What you should know about it"`
}

func warn(warnings ...string) warned { return warned{append([]string{}, warnings...)} }

// maxWait keeps an answer inside the time that MCP clients allow.
const maxWait = 45 * time.Second

// stopWait is the longest that ending an attempt's processes can take.
const stopWait = 20 * time.Second
