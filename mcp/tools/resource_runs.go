package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

func (ts *WorkflowTools) resources() []pipeline.Resource {
	return []pipeline.Resource{{
		URI: "claude-flow://runs", Name: "runs", Description: "The 50 newest workflow runs.",
		MIMEType: jsonType, Permission: "workflow.list", Family: "workflow:",
		Read: asJSON(func(ctx context.Context, _ string) (runStatus, error) { return ts.recentRuns(ctx, store.Page{}) }),
	}, {
		URI: "claude-flow://runs/{id}", Name: "run", Description: "A workflow run with its steps. Updates come when it starts and ends.",
		MIMEType: jsonType, Permission: "workflow.list", Family: "workflow:", Table: "runs",
		Read: asJSON(ts.run),
	}}
}
