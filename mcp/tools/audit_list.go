package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/audit"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

type auditPage struct {
	Records []audit.Record `json:"records" jsonschema:"The records, newest first"`
	pageCounts
}

func (ts *SystemTools) auditList() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "audit/list", Title: "Read the audit log", Permission: "admin.system", Effect: pipeline.Reads, Unlisted: true, Exempt: true,
		Description: "Return who changed what, and who was refused.",
		Example:     `{"refused":true}`,
	}, func(ctx context.Context, in audit.Query) (auditPage, error) {
		records, total, err := ts.Audit.List(ctx, in)
		return auditPage{records, pageCounts{len(records), total}}, err
	})
}
