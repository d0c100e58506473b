package tools

import (
	"context"
	"slices"

	"github.com/claudeflow/claude-flow/internal/call"
	"github.com/claudeflow/claude-flow/internal/config"
)

func (k *Kit) configReload() *call.Tool {
	return call.Define(call.Tool{
		Name: "config/reload", Title: "Reload the settings", Permission: "admin.config", Effect: call.Removes, Unlisted: true,
		Description: "Read the settings file and .env again. If anything in them is wrong, the settings in force stay.",
		Example:     `{}`,
	}, func(ctx context.Context, _ struct{}) (Reconfigured, error) {
		applied, waiting, err := k.Daemon.Reconfigure(func() (*config.Config, func() error, error) {
			c, err := config.Load(k.Sources)
			return c, func() error { return k.Audit.Note(ctx, "settings") }, err
		}, false)
		return reconfigured(applied, waiting, slices.Clip(k.Settings.Get().Warnings)), err
	})
}
