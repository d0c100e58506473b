package tools

import (
	"context"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/gateway"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/mcp/server"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
	"github.com/claudeflow/claude-flow/tasks/inbox"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Status is the result of system/status.
type Status struct {
	Version        string                  `json:"version" jsonschema:"The daemon's version"`
	Uptime         int64                   `json:"uptime" jsonschema:"Milliseconds since it started"`
	Agents         map[agents.Status]int64 `json:"agents" jsonschema:"How many agents have each status"`
	Tasks          map[tasks.Status]int64  `json:"tasks" jsonschema:"How many tasks have each status"`
	Usage          tasks.Usage             `json:"usage" jsonschema:"Tokens and cost of all tasks so far"`
	Today          tasks.Usage             `json:"today" opaque:"true" jsonschema:"The part of that which is from today"`
	Attention      []Attention             `json:"attention" jsonschema:"The first 20 things that need a person"`
	AttentionTotal int                     `json:"attentionTotal" jsonschema:"How many there are in all"`
	Approvals      int                     `json:"approvals" jsonschema:"How many are pending"`
	Servers        []gateway.State         `json:"servers" jsonschema:"The upstream servers"`
	Warnings       []string                `json:"warnings" jsonschema:"About the gateway's files"`
	Sessions       []server.Session        `json:"sessions" jsonschema:"The connected clients"`
	Nodes          []*cluster.Node         `json:"nodes,omitempty" opaque:"true" jsonschema:"The daemons that share the database, and the workers"`
}

func (ts *SystemTools) systemStatus() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "system/status", Title: "Show the daemon's status", Permission: "system.info", Effect: pipeline.Reads, Fast: true,
		Description: "Sum up the project. Use it first, to see what runs and what needs a person.",
		Returns:     "counts, usage, attention and sessions.",
		Errors:      "none.",
		Example:     `{}`,
	}, func(ctx context.Context, _ struct{}) (Status, error) {
		ts.NoticeLandings.run(ctx)
		out := Status{Version: ts.Server.Version, Uptime: time.Since(ts.Started).Milliseconds(), Sessions: ts.Server.Sessions()}
		out.Servers, out.Warnings = ts.Gateway.States(), append([]string{}, gatewayWarnings(ctx, ts.Gateway, ts.DB)...)
		err := ts.DB.Read(ctx, func(tx *store.Tx) error { return ts.readStatus(tx, &out) })
		out.Attention = visibleAttention(ctx, out.Attention)
		return out, err
	})
}

// readStatus fills in what the store knows.
func (ts *SystemTools) readStatus(tx *store.Tx, out *Status) (err error) {
	if out.Agents, err = lifecycle.CountAgents(tx); err != nil {
		return err
	}
	if out.Tasks, err = taskdb.Counts(tx); err != nil {
		return err
	}
	if out.Usage, err = taskdb.UsageOn(tx, taskdb.AllTime); err != nil {
		return err
	}
	if out.Today, err = taskdb.UsageOn(tx, budget.Day(tx.Now)); err != nil {
		return err
	}
	if out.Attention, out.AttentionTotal, err = ts.attention(tx, maxAttention); err != nil {
		return err
	}
	if _, out.Approvals, err = inbox.List(tx, inbox.Filter{Status: inbox.Pending, Page: store.Page{Limit: 1}}); err != nil {
		return err
	}
	out.Nodes, err = cluster.Live(tx)
	return err
}
