package tools

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/gateway"
)

// gatewayWarnings adds one for each rule whose agent may be mistyped.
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

// outages says what is wrong with each server, or only with one.
func outages(g *gateway.Gateway, only string) (list []string) {
	for _, s := range g.States() {
		if (s.Error != "" || s.State == "connecting") && (only == "" || strings.EqualFold(only, s.ID)) {
			list = append(list, fmt.Sprintf("the server %s is %s: %s", s.ID, s.State, cmp.Or(s.Error, "its tools are listed once it has answered")))
		}
	}
	return list
}
