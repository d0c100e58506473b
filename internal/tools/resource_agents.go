package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/agentdb"
	"github.com/claudeflow/claude-flow/internal/call"
)

func (k *Kit) agentResources() []call.Resource {
	return []call.Resource{{
		URI: "claude-flow://agents", Name: "agents", Description: "The first 50 agents on the roster.",
		MIMEType: jsonType, Permission: "agents.list", Family: "agent:",
		Read: asJSON(func(ctx context.Context, _ string) (AgentList, error) { return k.listAgents(ctx, agentdb.Filter{}) }),
	}, {
		URI: "claude-flow://agents/{id}", Name: "agent", Description: "An agent, with its prompt and usage.",
		MIMEType: jsonType, Permission: "agents.info", Family: "agent:", Table: "agents",
		Read: asJSON(k.agent),
	}}
}
