package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
)

// AgentRef names an agent.
type AgentRef struct {
	AgentID string `json:"agentId" min:"1" jsonschema:"The agent's id or name"`
}

// AgentResult is the result of agents/info.
type AgentResult struct {
	Agent agents.Agent `json:"agent" jsonschema:"The agent"`
}

func (ts *AgentTools) agentsInfo() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "agents/info", Title: "Show an agent", Permission: "agents.info", Effect: pipeline.Reads, Fast: true,
		Description: "Show one agent whole. Use it for its prompt, status and usage.",
		Returns:     "the agent.",
		Errors:      "not_found; conflict if two have the name.",
		Example:     `{"agentId":"Research Assistant"}`,
	}, func(ctx context.Context, in AgentRef) (AgentResult, error) {
		agent, err := getAgent(ctx, ts.DB, in.AgentID)
		return AgentResult{agent}, err
	})
}

func getAgent(ctx context.Context, db *store.DB, ref string) (agents.Agent, error) {
	return store.View(ctx, db, func(tx *store.Tx) (agents.Agent, error) {
		row, err := roster.Get(tx, ref)
		if err != nil {
			return agents.Agent{}, err
		}
		return lifecycle.DescribeAgent(tx, row)
	})
}
