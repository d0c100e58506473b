package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
)

func (ts *TaskTools) tasksPrune() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/prune", Title: "Free checkouts and finished branches", Permission: "admin.system", Effect: pipeline.Removes, Unlisted: true,
		Description: "Delete the checkouts and installed dependencies that are kept for reuse, and the local branches of tasks that are merged or dismissed. What was kept beside a branch goes too, though not within 30 days of a merge.",
		Returns:     "what was freed.",
		Example:     `{}`,
	}, func(ctx context.Context, _ struct{}) (lifecycle.Pruned, error) {
		ts.NoticeLandings.run(ctx)
		return ts.Rules.Prune(ctx, ts.DB)
	})
}
