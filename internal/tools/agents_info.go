package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/agentdb"
	"github.com/claudeflow/claude-flow/internal/call"
	"github.com/claudeflow/claude-flow/internal/lifecycle"
	"github.com/claudeflow/claude-flow/internal/store"
)

// AgentRef names an agent.
type AgentRef struct {
	AgentID string `json:"agentId" min:"1" jsonschema:"The agent's id or name"`
}

// AgentResult is the result of agents/info.
type AgentResult struct {
	Agent agents.Agent `json:"agent" jsonschema:"The agent"`
}

func (k *Kit) agentsInfo() *call.Tool {
	return call.Define(call.Tool{
		Name: "agents/info", Title: "Show an agent", Permission: "agents.info", Effect: call.Reads, Brief: true,
		Description: "Show one agent whole. Use it to see its prompt, status and usage.",
		Returns:     "the agent.",
		Errors:      "not_found; conflict for a name that two agents have.",
		Example:     `{"agentId":"Research Assistant"}`,
	}, func(ctx context.Context, in AgentRef) (AgentResult, error) {
		agent, err := k.agent(ctx, in.AgentID)
		return AgentResult{agent}, err
	})
}

func (k *Kit) agent(ctx context.Context, ref string) (agents.Agent, error) {
	return store.View(ctx, k.DB, func(tx *store.Tx) (agents.Agent, error) {
		row, err := agentdb.Get(tx, ref)
		if err != nil {
			return agents.Agent{}, err
		}
		return lifecycle.DescribeAgent(tx, row)
	})
}
