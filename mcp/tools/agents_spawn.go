package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// Spawned is the result of agents/spawn.
type Spawned struct {
	AgentID   string       `json:"agentId" jsonschema:"The new agent's id"`
	SessionID string       `json:"sessionId" jsonschema:"The session on its memory entries"`
	Profile   agents.Agent `json:"profile" jsonschema:"The agent"`
	Status    string       `json:"status" jsonschema:"Always spawned"`
	warningList
}

func (ts *AgentTools) agentsSpawn() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "agents/spawn", Title: "Spawn an agent", Permission: "agents.spawn", Brief: true,
		Description: "Add an agent to the roster. Use it when tasks need a particular role, runtime or model. Nothing runs until it has a task.",
		Returns:     "its id and profile.",
		Errors:      "invalid for an unknown runtime; forbidden without exec for environment or an outside folder.",
		Example:     `{"type":"researcher","name":"Research Assistant"}`,
	}, func(ctx context.Context, in agents.Spec) (Spawned, error) {
		if err := ts.Paths.authorizeAgent(ctx, &in.Options); err != nil {
			return Spawned{}, err
		}
		return store.Update(ctx, ts.DB, func(tx *store.Tx) (Spawned, error) {
			agent, warnings, err := ts.Rules.Spawn(tx, in, "")
			if err != nil {
				return Spawned{}, err
			}
			return Spawned{agent.ID, agent.SessionID, agent.Agent, "spawned", newWarnings(warnings...)}, nil
		})
	})
}
