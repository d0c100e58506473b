package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/policy"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// AttemptCaller returns the running attempt that holds a token, or nil.
func AttemptCaller(ctx context.Context, db *store.DB, token string) (*auth.Caller, error) {
	return store.View(ctx, db, func(tx *store.Tx) (*auth.Caller, error) {
		lease, err := taskdb.LeaseByToken(tx, token)
		if lease == nil {
			return nil, err
		}
		caller := auth.Attempt(lease.TaskID, lease.AgentID, "")
		for id := lease.TaskID; id != ""; {
			task, err := taskdb.Get(tx, id)
			if err != nil {
				return nil, err
			}
			agent := &roster.Row{}
			if agentID := task.Attempts[len(task.Attempts)-1].AgentID; agentID != "" {
				if agent, err = roster.Get(tx, agentID); err != nil {
					return nil, err
				}
			}
			if id == lease.TaskID {
				caller.SessionID = agent.SessionID
			}
			caller.Agents, id = append(caller.Agents, policy.Agent{ID: agent.ID, Name: agent.Name}), task.ParentID
		}
		return caller, nil
	})
}
