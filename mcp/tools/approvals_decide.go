package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks/inbox"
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
			if err != nil {
				return DecideResult{}, err
			}
			err = ts.Rules.Decide(tx, r, in.Allow, auth.From(ctx).Name, in.Reason)
			return DecideResult{r.Approval}, err
		})
	})
}
