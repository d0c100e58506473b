package daemon

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/audit"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// Offline answers the methods that only read, from a project's saved state, with no daemon. It starts nothing and changes nothing.
type Offline struct{ pipeline *pipeline.Pipeline }

// NewOffline returns the reader of a store. db may be nil, for the methods that need none.
// It fails on settings that a daemon would not start with.
func NewOffline(proj project.Project, sources config.Sources, settings *config.Config, db *store.DB) (Offline, error) {
	log := zap.NewNop()
	p := &parts{project: proj, sources: sources, settings: config.NewLive(settings), started: time.Now(), log: log, db: db, audit: audit.New(db, log)}
	if settings.Store.URL != "" {
		p.topology.NodeID = "none"
	}
	p.planFleet()
	p.build(nil)
	if err := p.pipeline.SetCatalog(p.tools.Catalog()); err != nil {
		return Offline{}, err
	}
	apply, err := p.prepareRuntimes(settings)
	if err != nil {
		return Offline{}, err
	}
	apply()
	p.gateway.LoadWithoutStarting()
	return Offline{p.pipeline}, nil
}

// Call runs a method as the owner. Its arguments are those of mcp.Client.Call.
func (o Offline) Call(ctx context.Context, method string, params, result any) error {
	tool := o.pipeline.Resolve(method)
	if tool == nil || tool.Effect != pipeline.Reads || tool.Toolset == "fleet" {
		return fmt.Errorf("%s needs a daemon", method)
	}
	encoded, err := schema.Encode(params)
	if err != nil {
		return fault.Wrap(err, "cannot encode the params of %s", method)
	}
	answer, err := o.pipeline.Call(auth.With(ctx, auth.Owner()), tool, encoded)
	if err != nil {
		return err
	}
	return fault.Wrap(json.Unmarshal(answer, result), "cannot decode the result of %s", method)
}
