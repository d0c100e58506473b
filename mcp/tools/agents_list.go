package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
)

// AgentList is the result of agents/list.
type AgentList struct {
	Agents []agents.Agent `json:"agents" jsonschema:"The agents, oldest first"`
	pageCounts
}

func (ts *AgentTools) agentsList() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "agents/list", Title: "List agents", Permission: "agents.list", Effect: pipeline.Reads, Fast: true,
		Description: "List the roster. Use it to find an agent for a task.",
		Returns:     "agents, with long prompts cut.",
		Errors:      "invalid for a wrong limit.",
		Example:     `{"filterByType":"researcher"}`,
	}, ts.listAgents)
}

func (ts *AgentTools) listAgents(ctx context.Context, in roster.Filter) (AgentList, error) {
	return store.View(ctx, ts.DB, func(tx *store.Tx) (AgentList, error) {
		rows, total, err := roster.List(tx, in)
		out := AgentList{[]agents.Agent{}, pageCounts{len(rows), total}}
		for _, row := range rows {
			row.SystemPrompt = text.Head(row.SystemPrompt, briefText)
			agent, err := lifecycle.DescribeAgent(tx, row)
			if err != nil {
				return out, err
			}
			out.Agents = append(out.Agents, agent)
		}
		return out, err
	})
}
