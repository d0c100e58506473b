package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// SpawnResult is the result of agents/spawn.
type SpawnResult struct {
	AgentID   string       `json:"agentId" jsonschema:"The new agent's id"`
	SessionID string       `json:"sessionId" jsonschema:"The session on its memory entries"`
	Profile   agents.Agent `json:"profile" jsonschema:"The agent"`
	Status    string       `json:"status" jsonschema:"Always spawned"`
	warningList
}

func (ts *AgentTools) agentsSpawn() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "agents/spawn", Title: "Spawn an agent", Permission: "agents.spawn", Fast: true,
		Description: "Add an agent, which runs only with a task. Use it to choose a role, runtime or model.",
		Returns:     "its id and profile.",
		Errors:      "invalid for an unknown runtime; forbidden without exec for environment or an outside folder.",
		Example:     `{"type":"researcher","name":"Research Assistant"}`,
	}, func(ctx context.Context, in agents.Spec) (SpawnResult, error) {
		if err := ts.Paths.authorizeAgent(ctx, &in.Options); err != nil {
			return SpawnResult{}, err
		}
		return store.Update(ctx, ts.DB, func(tx *store.Tx) (SpawnResult, error) {
			agent, warnings, err := ts.Rules.Spawn(tx, in, "")
			if err != nil {
				return SpawnResult{}, err
			}
			return SpawnResult{agent.ID, agent.SessionID, agent.Agent, "spawned", newWarnings(warnings...)}, nil
		})
	})
}
