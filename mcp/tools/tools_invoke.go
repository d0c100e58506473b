package tools

import (
	"context"
	"encoding/json"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

type invocation struct {
	Name      string          `json:"name" min:"1" jsonschema:"The tool's name"`
	Arguments json.RawMessage `json:"arguments,omitempty" jsonschema:"What its input schema asks for"`
}

// toolResult is that of a tools/call.
type toolResult struct {
	Content           []json.RawMessage `json:"content" opaque:"true" jsonschema:"Text, images and so on"`
	StructuredContent any               `json:"structuredContent,omitempty" jsonschema:"The same as data"`
	IsError           bool              `json:"isError,omitempty" jsonschema:"The tool says that it failed"`
}

// findTool returns a tool that the policy governs. Exempt methods cannot be called through another tool.
func (ts *GatewayTools) findTool(ctx context.Context, name string) (*pipeline.Tool, error) {
	if tool := ts.Pipeline.Find(ctx, name); tool != nil && !tool.Exempt {
		return tool, nil
	}
	return nil, fault.New(fault.NotFound, "there is no tool %q; toolsSearch, or `claude-flow tools list`, names them", text.FirstLine(name, 80))
}

func (ts *GatewayTools) toolsInvoke() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		// It is exempt and open to anyone because the policy and the permissions apply to the inner call.
		Name: "tools/invoke", Title: "Call a tool that was found", Permission: auth.Anyone, Effect: pipeline.Executes, Standin: true, Exempt: true, Relayed: true,
		Description: "Call a tool by name. Use it for one that toolsSearch has found.",
		Returns:     "what that tool does.",
		Errors:      "not_found, and those of the tool.",
		Example:     `{"name":"systemHealth","arguments":{}}`,
	}, func(ctx context.Context, in invocation) (out toolResult, err error) {
		pipeline.Yield(ctx)
		tool, err := ts.findTool(ctx, in.Name)
		if err != nil {
			return out, err
		}
		result, err := ts.Pipeline.Call(ctx, tool, in.Arguments)
		if err != nil {
			return out, err
		}
		if tool.Relayed {
			err = schema.Decode(result, &out)
			return out, err
		}
		return toolResult{Content: []json.RawMessage{jsonrpc.Raw(map[string]string{"type": "text", "text": string(result)})}, StructuredContent: result}, nil
	})
}
