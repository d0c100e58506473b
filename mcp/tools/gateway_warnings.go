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
