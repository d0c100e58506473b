package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

func (k *Kit) configReload() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "config/reload", Title: "Reload the settings", Permission: "admin.config", Effect: pipeline.Removes, Unlisted: true, Exempt: true,
		Description: "Read the settings file, .env and the gateway's files again, and try the servers that are down. If anything in a file is wrong, what is in force of it stays.",
		Example:     `{}`,
	}, func(ctx context.Context, _ struct{}) (Reconfigured, error) {
		applied, waiting, err := k.Daemon.Reconfigure(func() (*config.Config, func() error, error) {
			c, err := config.Load(k.Sources)
			return c, func() error { return k.Audit.Note(ctx, "settings") }, err
		}, false)
		k.Gateway.Reload(true)
		k.Gateway.Settle(ctx, func() bool { return false })
		err = cmp.Or(err, fault.Problems(k.Gateway.Broken()))
		return reconfigured(applied, waiting, slices.Concat(k.Settings.Get().Warnings, k.gatewayWarnings(ctx), k.outages(""))), err
	})
}

// gatewayWarnings adds one for each rule whose agent may be mistyped.
func (k *Kit) gatewayWarnings(ctx context.Context) []string {
	warnings := k.Gateway.Warnings()
	for _, rule := range k.Pipeline.Rules() {
		if rule.AgentID == "" || k.DB == nil {
			continue
		} else if _, err := k.agent(ctx, rule.AgentID); fault.Is(err, fault.NotFound) {
			warnings = append(warnings, fmt.Sprintf("%s is for the agent %q, and there is none of that name now", rule, rule.AgentID))
		}
	}
	return warnings
}

// outages says what is wrong with each server, or only with one.
func (k *Kit) outages(only string) (list []string) {
	for _, s := range k.Gateway.States() {
		if (s.Error != "" || s.State == "connecting") && (only == "" || strings.EqualFold(only, s.ID)) {
			list = append(list, fmt.Sprintf("the server %s is %s: %s", s.ID, s.State, cmp.Or(s.Error, "its tools are listed once it has answered")))
		}
	}
	return list
}
