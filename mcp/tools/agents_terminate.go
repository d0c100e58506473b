package tools

import (
	"cmp"
	"context"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
)

// TerminateInput is the input of agents/terminate.
type TerminateInput struct {
	AgentRef
	Reason   string `json:"reason,omitempty" max:"1000" jsonschema:"Why, for the record"`
	Graceful *bool  `json:"graceful,omitempty" jsonschema:"Let its running tasks end (default), or else requeue them"`
}

type terminateResult struct {
	AgentID string        `json:"agentId" jsonschema:"The agent's id"`
	Status  agents.Status `json:"status" jsonschema:"Always terminated"`
	Reason  string        `json:"reason" jsonschema:"Why"`
}

func (ts *AgentTools) agentsTerminate() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "agents/terminate", Title: "Terminate an agent", Permission: "agents.terminate", Effect: pipeline.Removes,
		Description: "End an agent. Use it to give it no more tasks. Those assigned to it wait.",
		Returns:     "its id and status.",
		Errors:      "not_found.",
		Example:     `{"agentId":"Research Assistant"}`,
	}, func(ctx context.Context, in TerminateInput) (terminateResult, error) {
		out := terminateResult{Status: agents.Terminated, Reason: cmp.Or(in.Reason, "terminated by "+auth.From(ctx).Name)}
		graceful := in.Graceful == nil || *in.Graceful
		err := ts.DB.Write(ctx, func(tx *store.Tx) error {
			agent, err := roster.Get(tx, in.AgentID)
			if err != nil {
				return err
			}
			out.AgentID = agent.ID
			return lifecycle.Terminate(tx, agent, out.Reason, graceful)
		})
		if err == nil && !graceful {
			err = awaitStopped(ctx, ts.DB, ts.Bus)
		}
		return out, err
	})
}
