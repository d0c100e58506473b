package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/dashboard"
)

func (ts *SystemTools) dashboardLink() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "dashboard/link", Title: "Make a link to the dashboard", Permission: "admin.system", Unlisted: true, Exempt: true,
		Description: "Return the code of a link that signs one browser in, once.",
		Example:     `{}`,
	}, func(ctx context.Context, _ struct{}) (dashboard.Pass, error) {
		maker, err := auth.From(ctx).DashboardGrant()
		if err != nil {
			return dashboard.Pass{}, err
		}
		return store.Update(ctx, ts.DB, func(tx *store.Tx) (dashboard.Pass, error) { return dashboard.NewLink(tx, maker) })
	})
}
