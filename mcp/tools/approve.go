package tools

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks/inbox"
)

// Approver asks a person about the calls that a policy rule marks "ask".
type Approver struct {
	DB    *store.DB
	Bus   *events.Bus
	Rules *lifecycle.Rules
}

// Approve records a call as an approval, and waits up to maxWait for the answer.
// It returns nil if the call is allowed, which is good for one call.
func (a Approver) Approve(ctx context.Context, tool *pipeline.Tool, params json.RawMessage) error {
	caller := auth.From(ctx)
	q := lifecycle.Question{Kind: inbox.Tool, Asker: caller.Identity(), About: tool.Name, By: caller.Name, Subject: tool.Name, Arguments: params, TaskID: caller.TaskID}
	if tool.Origin != nil {
		q.About, q.Server = tool.Origin.Qualified(), tool.Origin.Server
	}
	if len(caller.Agents) > 0 && caller.Agents[0].Name != "" {
		q.By = caller.Agents[0].Name
	}
	r, err := a.Rules.AwaitAnswer(ctx, a.DB, a.Bus, q, maxWait, func(r *inbox.Row) {
		pipeline.Progress(ctx, "it waits for a person: claude-flow approvals allow "+store.ShortID(r.ID))
	})
	switch {
	case err != nil || r.Status == inbox.Allowed:
		return err
	case r.Status == inbox.Pending:
		return &fault.Error{Kind: fault.ApprovalPending, ApprovalID: r.ID, Message: fmt.Sprintf(
			"%s has not run, and waits for a person (claude-flow approvals allow %s); call it again with the very same arguments to go on waiting", tool.Name, store.ShortID(r.ID))}
	}
	return fault.New(fault.Forbidden, "%s has not run: %s", tool.Name, r.Refusal())
}
