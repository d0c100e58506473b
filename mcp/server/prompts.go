package server

import (
	"context"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

func (s *Server) addPrompts() {
	for _, p := range s.Pipeline.Prompts {
		s.sdk.AddPrompt(&sdk.Prompt{
			Name: p.Name, Title: p.Title, Description: p.Description,
			Arguments: []*sdk.PromptArgument{{Name: p.Argument, Description: p.About, Required: true}},
		}, func(ctx context.Context, request *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
			message, err := promptText(ctx, p, request.Params.Arguments[p.Argument])
			if err != nil {
				return nil, s.toSDKError(ctx, "prompts/get", err)
			}
			return &sdk.GetPromptResult{
				Description: p.Description,
				Messages:    []*sdk.PromptMessage{{Role: "user", Content: &sdk.TextContent{Text: message}}},
			}, nil
		})
	}
}

func promptText(ctx context.Context, p pipeline.Prompt, argument string) (string, error) {
	if err := auth.From(ctx).Require(p.Permission, "the prompt "+p.Name); err != nil {
		return "", err
	}
	if argument == "" {
		return "", fault.New(fault.Invalid, "Missing required field: %s", p.Argument)
	}
	return p.Text(ctx, argument)
}

func (s *Server) findPrompt(name string) *pipeline.Prompt {
	i := slices.IndexFunc(s.Pipeline.Prompts, func(p pipeline.Prompt) bool { return p.Name == name })
	if i < 0 {
		return nil
	}
	return &s.Pipeline.Prompts[i]
}

func (s *Server) filterPrompts(ctx context.Context, list *sdk.ListPromptsResult) {
	list.Prompts = slices.DeleteFunc(list.Prompts, func(listed *sdk.Prompt) bool {
		p := s.findPrompt(listed.Name)
		return p != nil && !auth.From(ctx).Can(p.Permission)
	})
}
