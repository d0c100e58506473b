package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/gateway"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

func (ts *ConfigTools) configReload() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "config/reload", Title: "Reload the settings", Permission: "admin.config", Effect: pipeline.Removes, Unlisted: true, Exempt: true,
		Description: "Read the settings file, .env and the gateway's files again, and try the servers that are down. If anything in a file is wrong, what is in force of it stays.",
		Example:     `{}`,
	}, func(ctx context.Context, _ struct{}) (ReconfigureResult, error) {
		applied, waiting, err := ts.Reconfigure(func() (*config.Config, func() error, error) {
			c, err := config.Load(ts.Sources)
			return c, func() error { return ts.Audit.RecordChange(ctx, "settings") }, err
		}, false)
		ts.Gateway.Reload(true) // even if the settings are wrong
		ts.Gateway.AwaitServers(ctx, func() bool { return false })
		if err == nil {
			err = fault.Problems(slices.Concat(ts.Gateway.BrokenFiles(), reasons(awaitingTrust(ts.Settings.Get(), ts.Gateway, ts.Sources.Trust))))
		}
		return newReconfigureResult(applied, waiting, slices.Concat(ts.Settings.Get().Warnings, gatewayWarnings(ctx, ts.Gateway, ts.DB), serverOutages(ts.Gateway, ""))), err
	})
}

// gatewayWarnings returns the gateway's warnings, and one for each policy rule that names an unknown agent. db may be nil.
func gatewayWarnings(ctx context.Context, g *gateway.Gateway, db *store.DB) []string {
	warnings := g.Warnings()
	for _, rule := range g.Pipeline.Rules() {
		if rule.AgentID == "" || db == nil {
			continue
		} else if _, err := getAgent(ctx, db, rule.AgentID); fault.Is(err, fault.NotFound) {
			warnings = append(warnings, fmt.Sprintf("%s is for the agent %q, and there is none of that name now", rule, rule.AgentID))
		}
	}
	return warnings
}

// serverOutages describes each upstream server that is down or still connecting, or only the one named.
func serverOutages(g *gateway.Gateway, only string) (list []string) {
	for _, s := range g.States() {
		if (s.Error != "" || s.State == "connecting") && (only == "" || strings.EqualFold(only, s.ID)) {
			list = append(list, fmt.Sprintf("the server %s is %s: %s", s.ID, s.State, cmp.Or(s.Error, "its tools are listed once it has answered")))
		}
	}
	return list
}
