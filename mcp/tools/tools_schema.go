package tools

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

type schemaInput struct {
	Name string `json:"name" jsonschema:"A method's or a tool's name"`
}

type schemaResult struct {
	Name         string          `json:"name" jsonschema:"Its name as a method"`
	Description  string          `json:"description" jsonschema:"What it does"`
	Permission   string          `json:"permission" jsonschema:"What calling it needs"`
	InputSchema  json.RawMessage `json:"inputSchema" jsonschema:"The JSON Schema of its params"`
	OutputSchema json.RawMessage `json:"outputSchema" jsonschema:"The JSON Schema of its result"`
}

func (ts *GatewayTools) toolsSchema() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tools/schema", Title: "Describe a method", Permission: auth.Anyone, Effect: pipeline.Reads, Unlisted: true, Exempt: true,
		Description: "Return the schemas of a method that the caller may use.",
		Example:     `{"name":"agents/spawn"}`,
	}, func(ctx context.Context, in schemaInput) (schemaResult, error) {
		tool := ts.Pipeline.Resolve(in.Name)
		if tool == nil || tool.Refusal() != nil || !ts.Pipeline.Allows(auth.From(ctx), tool) {
			return schemaResult{}, fault.New(fault.NotFound, "there is no tool %q that you may use; tools/list names them", text.FirstLine(in.Name, 80))
		}
		return schemaResult{tool.Name, tool.Help(), tool.Permission, ts.describe(auth.From(ctx), tool).InputSchema, jsonrpc.Raw(cmp.Or(tool.OutputSchema(), &schema.Schema{Type: "object"}))}, nil
	})
}
