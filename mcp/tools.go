package mcp

import (
	"context"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/call"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
)

// errorKey holds, in the _meta of a failed tools/call, what a direct call would have had as its error.
const errorKey = "claude-flow/error"

// listTools gives the SDK our tools under the names that mcp.toolNaming asks for. The SDK then tells clients that the list has changed.
func (s *Server) listTools() {
	style := s.Pipeline.Settings.Get().MCP.ToolNaming
	stale := s.listed
	s.listed = nil
	for _, tool := range s.Pipeline.Tools {
		if tool.Unlisted {
			continue
		}
		s.listed = append(s.listed, tool.Spelled(style))
		s.sdk.AddTool(&sdk.Tool{
			Name: tool.Spelled(style), Title: tool.Title, Description: tool.Help(),
			InputSchema: tool.Input, OutputSchema: tool.Output,
			Annotations: &sdk.ToolAnnotations{
				ReadOnlyHint:    tool.Effect == call.Reads,
				IdempotentHint:  tool.Effect == call.Reads || tool.Effect == call.Removes,
				DestructiveHint: new(tool.Effect == call.Removes || tool.Effect == call.Executes),
				OpenWorldHint:   new(tool.Effect == call.Executes),
			},
		}, nil) // standard takes the call before the SDK would look for a handler
	}
	s.sdk.RemoveTools(slices.DeleteFunc(stale, func(name string) bool { return slices.Contains(s.listed, name) })...)
}

// narrowTools leaves the tools that the caller may use, of the toolsets that are on.
func (s *Server) narrowTools(ctx context.Context, list *sdk.ListToolsResult) {
	caller, toolsets := auth.From(ctx), s.Pipeline.Settings.Get().MCP.Toolsets
	if own, ok := ctx.Value(sessionKey{}).(*session); ok && own.toolsets != nil {
		toolsets = own.toolsets
	}
	if caller.TaskID != "" {
		toolsets = nil // what people's clients are shown must not take an agent's memory away
	}
	list.Tools = slices.DeleteFunc(list.Tools, func(listed *sdk.Tool) bool {
		tool := s.Pipeline.Resolve(listed.Name)
		return tool != nil && (!caller.Can(tool.Permission) || !tool.In(toolsets))
	})
}

// callTool answers tools/call. A failure is a result, since a model is shown results and can then put it right.
func (s *Server) callTool(ctx context.Context, tool *call.Tool, r *sdk.CallToolRequest) *sdk.CallToolResult {
	result, err := s.Pipeline.Call(call.WithHooks(ctx, hooks(ctx, r)), tool, r.Params.Arguments)
	if err == nil {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: string(result)}}, StructuredContent: result}
	}
	message := err.Error()
	if fault.Is(err, fault.Invalid) && tool.Example != "" {
		message += "\nCorrect the arguments and call again. Example: " + tool.Example
	}
	return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: message}}, Meta: sdk.Meta{errorKey: jsonrpc.ErrorOf(err)}}
}
