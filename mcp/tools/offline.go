package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/audit"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/version"
	"github.com/claudeflow/claude-flow/mcp/gateway"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/mcp/server"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/logs"
)

// Offline answers the methods that only read, from a project's saved state, with no daemon. It starts nothing and changes nothing.
type Offline struct{ kit *Kit }

// NewOffline returns the reader of a store. db may be nil, for the methods that need none.
func NewOffline(p project.Project, sources config.Sources, settings *config.Config, db *store.DB) (Offline, error) {
	k := &Kit{Project: p, Sources: sources, Settings: config.NewLive(settings), DB: db, Logs: logs.Folder(p.File("logs")), Started: time.Now()}
	k.Server = &server.Server{Version: version.String()}
	k.Runtimes, k.Repo = runtimes.New(p.Root, sources.Environ, nil), checkout.Open(p, sources.Environ)
	if settings.Store.URL != "" {
		k.Topology.NodeID = "none"
	}
	if settings.Fleet.Temporal.Address != "" {
		k.Topology.Fleet = undialedFleet{}
	}
	k.Rules = lifecycle.New(k.Settings, k.Runtimes, k.Repo, k.Topology)
	k.Pipeline = &pipeline.Pipeline{Settings: k.Settings, Audit: audit.New(db, zap.NewNop()), Metrics: metrics.New(), Log: zap.NewNop()}
	k.Gateway = &gateway.Gateway{Project: p, Settings: k.Settings, Pipeline: k.Pipeline, Environ: sources.Environ, Log: zap.NewNop()}
	if err := k.Pipeline.Offer(k.Catalog()); err != nil {
		return Offline{}, err
	}
	apply, err := k.Prepare(settings)
	if err != nil {
		return Offline{}, err
	}
	apply()
	k.Gateway.Glance()
	return Offline{k}, nil
}

// undialedFleet says that attempts go to workers, for a reader that sends none.
type undialedFleet struct{ cluster.Fleet }

func (undialedFleet) Err() error { return nil }

// Call runs a method as the owner, and takes what mcp.Client.Call does.
func (o Offline) Call(ctx context.Context, method string, params, result any) error {
	tool := o.kit.Pipeline.Resolve(method)
	if tool == nil || tool.Effect != pipeline.Reads || tool.Toolset == "fleet" {
		return fmt.Errorf("%s needs a daemon", method)
	}
	encoded, err := schema.Encode(params)
	if err == nil {
		encoded, err = o.kit.Pipeline.Call(auth.With(ctx, auth.Owner()), tool, encoded)
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, result)
}
