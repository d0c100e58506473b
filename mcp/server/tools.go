package server

import (
	"context"
	"encoding/json"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// errorKey holds, in the _meta of a failed tools/call, what a direct call would have had as its error.
const errorKey = "claude-flow/error"

// addTools gives the SDK our tools under the names that mcp.toolNaming asks for. The SDK then tells clients that the list has changed.
func (s *Server) addTools() {
	style := s.Pipeline.Settings.Get().MCP.ToolNaming
	stale := s.listed
	s.listed = nil
	for _, tool := range s.Pipeline.Tools {
		if tool.Unlisted {
			continue
		}
		s.listed = append(s.listed, tool.Spelled(style))
		s.sdk.AddTool(listing(tool, style), nil) // standard takes the call before the SDK would look for a handler
	}
	s.sdk.RemoveTools(slices.DeleteFunc(stale, func(name string) bool { return slices.Contains(s.listed, name) })...)
}

// listing returns a tool's entry in tools/list. An upstream's is its own, under our name for it.
func listing(tool *pipeline.Tool, style string) *sdk.Tool {
	if tool.Origin != nil && tool.Origin.Listing != nil {
		var own sdk.Tool
		_ = json.Unmarshal(tool.Origin.Listing, &own) // it was made from one
		own.Name = tool.Name
		return &own
	}
	listed := &sdk.Tool{
		Name: tool.Spelled(style), Title: tool.Title, Description: tool.Help(), InputSchema: tool.Input,
		Annotations: &sdk.ToolAnnotations{
			ReadOnlyHint:    tool.Effect == pipeline.Reads,
			IdempotentHint:  tool.Effect == pipeline.Reads || tool.Effect == pipeline.Removes,
			DestructiveHint: new(tool.Effect == pipeline.Removes || tool.Effect == pipeline.Executes),
			OpenWorldHint:   new(tool.Effect == pipeline.Executes),
		},
	}
	if !tool.Relayed {
		listed.OutputSchema = tool.Output
	}
	return listed
}

// maxListed is as many tools as some clients take.
const maxListed = 40

// narrowTools leaves the tools that the caller may use, of the toolsets that are on, and adds the gateway's or what stands in for those.
func (s *Server) narrowTools(ctx context.Context, list *sdk.ListToolsResult) {
	caller, toolsets := auth.From(ctx), s.Pipeline.Settings.Get().MCP.Toolsets
	if own, ok := ctx.Value(sessionKey{}).(*session); ok && own.toolsets != nil {
		toolsets = own.toolsets
	}
	if caller.TaskID != "" {
		toolsets = nil               // what people's clients are shown must not take an agent's memory away
		if s.Pipeline.Reach != nil { // some agents read the list only once
			s.Pipeline.Reach.Settle(ctx, func() bool { return false })
		}
	}
	hidden := func(tool *pipeline.Tool) bool { return !s.Pipeline.May(caller, tool) || !tool.In(toolsets) }
	var standins []*sdk.Tool
	list.Tools = slices.DeleteFunc(list.Tools, func(listed *sdk.Tool) bool {
		tool := s.Pipeline.Resolve(listed.Name)
		if tool != nil && tool.Standin {
			standins = append(standins, listed)
		}
		return tool != nil && (tool.Standin || hidden(tool))
	})
	attached, _ := s.Pipeline.Attached()
	if attached = slices.DeleteFunc(slices.Clone(attached), hidden); len(attached) > len(standins) && len(list.Tools)+len(attached) > maxListed {
		list.Tools = append(list.Tools, standins...)
	} else if list.NextCursor == "" {
		for _, tool := range attached {
			list.Tools = append(list.Tools, listing(tool, ""))
		}
	}
}

// callTool answers tools/call. A failure is a result, since a model is shown results and can then put it right.
func (s *Server) callTool(ctx context.Context, tool *pipeline.Tool, r *sdk.CallToolRequest) *sdk.CallToolResult {
	result, err := s.Pipeline.Call(pipeline.WithHooks(ctx, hooks(ctx, r)), tool, r.Params.Arguments)
	var relayed sdk.CallToolResult
	if err == nil && tool.Relayed {
		if err = json.Unmarshal(result, &relayed); err == nil {
			return &relayed
		}
	} else if err == nil {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: string(result)}}, StructuredContent: result}
	}
	return failure(tool, err)
}

// ownCall returns the tool and the arguments of a tools/call that needs nothing of the SDK, which would only
// decode and encode it several times more: one of a tool that is not the gateway's, in a revision with sessions.
func (s *Server) ownCall(m *jsonrpc.Message, info meta) (*pipeline.Tool, json.RawMessage) {
	var params struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	}
	if m.Method != "tools/call" || m.ID == nil || info.Version != "" || json.Unmarshal(m.Params, &params) != nil {
		return nil, nil
	}
	if tool := s.Pipeline.Resolve(params.Name); tool != nil && tool.Origin == nil && !tool.Relayed {
		return tool, params.Arguments
	}
	return nil, nil
}

func (s *Server) callOwn(ctx context.Context, tool *pipeline.Tool, arguments json.RawMessage) json.RawMessage {
	result, err := s.Pipeline.Call(ctx, tool, arguments)
	if err != nil {
		return jsonrpc.Raw(failure(tool, err))
	}
	return slices.Concat([]byte(`{"content":[{"type":"text","text":`), jsonrpc.Raw(string(result)), []byte(`}],"structuredContent":`), result, []byte("}"))
}

func failure(tool *pipeline.Tool, err error) *sdk.CallToolResult {
	message := err.Error()
	if fault.Is(err, fault.Invalid) && tool.Example != "" {
		message += "\nCorrect the arguments and call again. Example: " + tool.Example
	}
	return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: message}}, Meta: sdk.Meta{errorKey: jsonrpc.ErrorOf(err)}}
}
