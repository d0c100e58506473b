package server

import (
	"context"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/auth"
)

// complete offers the newest ids that fit, where a resource's template or a prompt asks for one.
func (s *Server) complete(ctx context.Context, request *sdk.CompleteRequest) (*sdk.CompleteResult, error) {
	var table, permission string
	if r, _ := s.findResource(request.Params.Ref.URI); r != nil {
		table, permission = r.Table, r.Permission
	} else if p := s.findPrompt(request.Params.Ref.Name); p != nil {
		table, permission = p.Table, p.Permission
	}
	if table == "" || !auth.From(ctx).Can(permission) {
		return &sdk.CompleteResult{}, nil
	}
	ids, err := s.Pipeline.IDs(ctx, table, request.Params.Argument.Value)
	if err != nil {
		return nil, s.toSDKError(ctx, "completion/complete", err)
	}
	const maxValues = 100 // that MCP allows
	return &sdk.CompleteResult{Completion: sdk.CompletionResultDetails{Values: ids[:min(len(ids), maxValues)], HasMore: len(ids) > maxValues}}, nil
}
