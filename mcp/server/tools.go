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
// It gets only their names, since it would encode and decode every schema twice. filterTools fills in the rest.
func (s *Server) addTools() {
	style := s.Pipeline.Settings.Get().MCP.ToolNaming
	stale := s.listed
	s.listed = nil
	for _, tool := range s.Pipeline.Tools {
		if tool.Unlisted {
			continue
		}
		name := tool.StyledName(style)
		s.listed = append(s.listed, name)
		s.sdk.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, nil) // middleware takes the call before the SDK would look for a handler
	}
	s.sdk.RemoveTools(slices.DeleteFunc(stale, func(name string) bool { return slices.Contains(s.listed, name) })...)
}

// listEntry describes a tool for tools/list. An upstream tool keeps its own entry, but for the name.
func listEntry(tool *pipeline.Tool, name string) *sdk.Tool {
	if tool.Origin != nil && tool.Origin.Listing != nil {
		var entry sdk.Tool
		_ = json.Unmarshal(tool.Origin.Listing, &entry) // it was encoded from an sdk.Tool
		entry.Name = name
		return &entry
	}
	listed := &sdk.Tool{
		Name: name, Title: tool.Title, Description: tool.Help(), InputSchema: tool.Input,
		Annotations: &sdk.ToolAnnotations{
			ReadOnlyHint:    tool.Effect == pipeline.Reads,
			IdempotentHint:  tool.Effect == pipeline.Reads || tool.Effect == pipeline.Removes,
			DestructiveHint: new(tool.Effect == pipeline.Removes || tool.Effect == pipeline.Executes),
			OpenWorldHint:   new(tool.Effect == pipeline.Executes),
		},
	}
	if !tool.Relayed {
		listed.OutputSchema = tool.OutputSchema()
	}
	return listed
}

// maxListed is the most tools that some clients accept.
const maxListed = 40

// toolsetsFor returns the toolsets that are listed for the caller in ctx, or nil for the usual ones.
func (s *Server) toolsetsFor(ctx context.Context) []string {
	if auth.From(ctx).TaskID != "" { // mcp.toolsets is for people's clients, and must not hide the memory tools from an agent
		return nil
	}
	if sess, ok := ctx.Value(sessionKey{}).(*session); ok && sess.toolsets != nil {
		return sess.toolsets
	}
	return s.Pipeline.Settings.Get().MCP.Toolsets
}

// filterTools keeps the allowed tools of enabled toolsets, and adds the gateway's, or their stand-ins if they are too many.
func (s *Server) filterTools(ctx context.Context, list *sdk.ListToolsResult) {
	caller, toolsets := auth.From(ctx), s.toolsetsFor(ctx)
	if caller.TaskID != "" && s.Pipeline.Gateway != nil { // some agents read the list only once
		s.Pipeline.Gateway.AwaitServers(ctx, func() bool { return false })
	}
	hidden := func(tool *pipeline.Tool) bool {
		return !s.Pipeline.Allows(caller, tool) || !tool.InToolsets(toolsets) || tool.ForAttempts && caller.TaskID == ""
	}
	var standins []*sdk.Tool
	named := list.Tools
	list.Tools = make([]*sdk.Tool, 0, len(named))
	for _, listed := range named {
		switch tool := s.Pipeline.Resolve(listed.Name); {
		case tool == nil: // it was added to the SDK directly
			list.Tools = append(list.Tools, listed)
		case tool.Standin:
			standins = append(standins, listEntry(tool, listed.Name))
		case !hidden(tool):
			list.Tools = append(list.Tools, listEntry(tool, listed.Name))
		}
	}
	attached, _ := s.Pipeline.GatewayTools()
	attached = slices.DeleteFunc(slices.Clone(attached), hidden)
	if len(attached) > len(standins) && len(list.Tools)+len(attached) > maxListed {
		list.Tools = append(list.Tools, standins...)
	} else if list.NextCursor == "" {
		for _, tool := range attached {
			list.Tools = append(list.Tools, listEntry(tool, tool.Name))
		}
	}
}

// callTool answers tools/call. A failure is returned as a result, since a model sees results and can then correct its call.
func (s *Server) callTool(ctx context.Context, tool *pipeline.Tool, r *sdk.CallToolRequest) *sdk.CallToolResult {
	result, err := s.Pipeline.Call(ctx, tool, r.Params.Arguments)
	if err != nil {
		return errorResult(tool, err)
	}
	if !tool.Relayed {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: string(result)}}, StructuredContent: result}
	}
	var relayed sdk.CallToolResult
	if err := json.Unmarshal(result, &relayed); err != nil {
		return errorResult(tool, err)
	}
	return &relayed
}

// fastPathTool returns the tool and arguments of a tools/call that can skip the SDK, which would only decode and
// encode it several more times. That is a call of a tool that is not the gateway's, in a revision with sessions.
func (s *Server) fastPathTool(m *jsonrpc.Message, info requestMeta) (*pipeline.Tool, json.RawMessage) {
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

func (s *Server) callFastPath(ctx context.Context, tool *pipeline.Tool, arguments json.RawMessage) json.RawMessage {
	result, err := s.Pipeline.Call(ctx, tool, arguments)
	if err != nil {
		return jsonrpc.Raw(errorResult(tool, err))
	}
	return slices.Concat([]byte(`{"content":[{"type":"text","text":`), jsonrpc.Raw(string(result)), []byte(`}],"structuredContent":`), result, []byte("}"))
}

func errorResult(tool *pipeline.Tool, err error) *sdk.CallToolResult {
	message := err.Error()
	if fault.Is(err, fault.Invalid) && tool.Example != "" {
		message += "\nCorrect the arguments and call again. Example: " + tool.Example
	}
	return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: message}}, Meta: sdk.Meta{errorKey: jsonrpc.ErrorOf(err)}}
}
