package tools

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks/inbox"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// DecideInput is the input of approvals/decide.
type DecideInput struct {
	ApprovalID string `json:"approvalId" min:"1" jsonschema:"The approval's id"`
	Allow      bool   `json:"allow" jsonschema:"Yes or no"`
	Reason     string `json:"reason,omitempty" max:"2000" jsonschema:"Why. Whoever asked is told that of a no"`
}

// DecideResult is its result.
type DecideResult struct {
	Approval inbox.Approval `json:"approval" jsonschema:"The approval"`
}

func (ts *ApprovalTools) approvalsDecide() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "approvals/decide", Title: "Allow or deny", Permission: "approvals.decide", Effect: pipeline.Executes, Unlisted: true, Exempt: true,
		Description: "Answer an approval that is pending.",
		Errors:      "conflict if it has had the other answer, or has expired; not_found.",
		Example:     `{"approvalId":"5TR1GA","allow":true}`,
	}, func(ctx context.Context, in DecideInput) (DecideResult, error) {
		return store.Update(ctx, ts.DB, func(tx *store.Tx) (DecideResult, error) {
			r, err := inbox.Get(tx, in.ApprovalID)
			if task, _ := taskdb.Get(tx, in.ApprovalID); fault.Is(err, fault.NotFound) && task != nil && task.Held != nil {
				return DecideResult{}, fault.New(fault.NotFound, "that is the id of the task %s; its approval is %s", task.Named(), store.ShortID(task.Held.ApprovalID))
			} else if err != nil {
				return DecideResult{}, err
			}
			err = ts.Rules.Decide(tx, r, in.Allow, auth.From(ctx).Name, in.Reason)
			return DecideResult{r.Approval}, err
		})
	})
}

// Approve records a call that a policy rule marks "ask" as an approval, and waits up to maxWait for the answer.
// It returns nil if the call is allowed, which is good for one call.
func (ts *ApprovalTools) Approve(ctx context.Context, tool *pipeline.Tool, params json.RawMessage) error {
	caller := auth.From(ctx)
	secrets, err := secretsOf(ctx, ts.DB, ts.Rules, caller.TaskID)
	if err != nil {
		return err
	}
	q := lifecycle.Question{Kind: inbox.Tool, Asker: caller.Identity(), About: tool.Name, By: caller.Name, Subject: tool.Name, Arguments: params, Shown: secrets.MaskJSON(params), TaskID: caller.TaskID}
	if tool.Origin != nil {
		q.About, q.Server = tool.Origin.Qualified(), tool.Origin.Server
	}
	if len(caller.Agents) > 0 && caller.Agents[0].Name != "" {
		q.By = caller.Agents[0].Name
	}
	r, err := ts.Rules.AwaitAnswer(ctx, ts.DB, ts.Bus, q, maxWait, func(r *inbox.Row) {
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
