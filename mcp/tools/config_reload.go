package tools

import (
	"context"
	"slices"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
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
			err = fault.Problems(ts.Gateway.BrokenFiles())
		}
		return newReconfigureResult(applied, waiting, slices.Concat(ts.Settings.Get().Warnings, gatewayWarnings(ctx, ts.Gateway, ts.DB), serverOutages(ts.Gateway, ""))), err
	})
}
