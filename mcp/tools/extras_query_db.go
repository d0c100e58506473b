package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/mcp/tools/extras"
)

type queryInput struct {
	UserID schema.Scalar `json:"user_id" jsonschema:"The value for :user_id"`
	Query  string        `json:"query" max:"10000" jsonschema:"One SELECT that holds :user_id exactly once"`
}

func (ts *ExtraTools) queryDB() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "query_db", Title: "Query the database", Permission: "tools.invoke", Effect: pipeline.Reads, Toolset: pipeline.Extras,
		Description: "Run one read-only SELECT on the project's MySQL database. Use it to look up a user's rows.",
		Returns:     "columns and up to 1000 rows.",
		Errors:      "invalid for anything but one SELECT with :user_id; unavailable without the database.",
		Example:     `{"user_id":"42","query":"SELECT name FROM users WHERE id = :user_id"}`,
	}, func(ctx context.Context, in queryInput) (extras.Table, error) {
		pipeline.Yield(ctx)
		if err := ts.Settings.Get().CheckVariables("DB_URL", "DB_NAME", "DB_USER", "DB_PASSWORD"); err != nil {
			return extras.Table{}, err
		}
		return extras.Query(ctx, ts.Settings.Get().Getenv, in.Query, string(in.UserID))
	})
}
