package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

func (ts *AgentTools) resources() []pipeline.Resource {
	return []pipeline.Resource{{
		URI: "claude-flow://agents", Name: "agents", Description: "The first 50 agents on the roster.",
		MIMEType: jsonType, Permission: "agents.list", Family: "agent:",
		Read: asJSON(func(ctx context.Context, _ string) (AgentList, error) { return ts.listAgents(ctx, roster.Filter{}) }),
	}, {
		URI: "claude-flow://agents/{id}", Name: "agent", Description: "An agent, with its prompt and usage.",
		MIMEType: jsonType, Permission: "agents.info", Family: "agent:", Table: "agents",
		Read: asJSON(func(ctx context.Context, id string) (agents.Agent, error) { return getAgent(ctx, ts.DB, id) }),
	}}
}
