package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks/inbox"
)

// ApprovalList is the result of approvals/list.
type ApprovalList struct {
	Approvals []inbox.Approval `json:"approvals" jsonschema:"The approvals, newest first"`
	pageCounts
}

func (ts *ApprovalTools) approvalsList() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "approvals/list", Title: "List approvals", Permission: "approvals.list", Effect: pipeline.Reads, Unlisted: true, Exempt: true,
		Description: "List what waits for a person's yes or no, and what has had one. Long arguments are left out, unless you ask by approvalId.",
		Example:     `{"status":"pending"}`,
	}, func(ctx context.Context, in inbox.Filter) (ApprovalList, error) {
		return store.View(ctx, ts.DB, func(tx *store.Tx) (ApprovalList, error) {
			list, total, err := inbox.List(tx, in)
			for i := range list {
				if len(list[i].Arguments) > 10_000 && in.ApprovalID == "" {
					list[i].Arguments = briefJSON(list[i].Arguments)
				}
			}
			return ApprovalList{list, pageCounts{len(list), total}}, err
		})
	})
}
