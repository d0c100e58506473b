package orchestrator

import (
	"context"
	"errors"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// Tool is a tool of your own. Make one with NewTool.
type Tool struct{ tool *pipeline.Tool }

// NewTool returns a tool with a name such as "weather/today", which is a direct
// method under that name and an MCP tool as weatherToday. Callers need the permission tools.invoke.
//
// In and Out are structs, from which its schemas are derived: a field is
// required unless it is omitempty, and a jsonschema tag describes it. Input is
// checked before handler is called. An *mcp.Error with a Kind such as "invalid" or
// "not_found" blames the call; any other error counts against the tool's circuit breaker.
func NewTool[In, Out any](name, description string, handler func(context.Context, In) (Out, error)) Tool {
	return Tool{pipeline.Define(pipeline.Tool{
		Name: name, Title: name, Description: description, Permission: "tools.invoke", Effect: pipeline.Executes, Embedded: true,
	}, func(ctx context.Context, in In) (Out, error) {
		pipeline.Yield(ctx) // it may take any time
		out, err := handler(ctx, in)
		if e, ok := errors.AsType[*mcp.Error](err); ok && fault.Kind(e.Kind).Code() != 0 {
			err = fault.New(fault.Kind(e.Kind), "%s", e.Message)
		}
		return out, err
	})}
}
