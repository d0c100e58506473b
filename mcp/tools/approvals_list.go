package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks/inbox"
)

type approvalsQuery struct {
	inbox.Filter
	Answered bool `json:"answered,omitempty" jsonschema:"In place of the filters: those of the last 1000 that are not pending, the newest answer first"`
}

func (q approvalsQuery) find(tx *store.Tx) ([]inbox.Approval, int, error) {
	if q.Answered {
		return inbox.Answered(tx, q.Page)
	}
	return inbox.List(tx, q.Filter)
}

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
	}, func(ctx context.Context, in approvalsQuery) (ApprovalList, error) {
		return store.View(ctx, ts.DB, func(tx *store.Tx) (ApprovalList, error) {
			list, total, err := in.find(tx)
			for i := range list {
				if len(list[i].Arguments) > 10_000 && in.ApprovalID == "" {
					list[i].Arguments = briefJSON(list[i].Arguments)
				}
			}
			return ApprovalList{list, pageCounts{len(list), total}}, err
		})
	})
}
