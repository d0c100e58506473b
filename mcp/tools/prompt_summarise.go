package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

func summarisePrompt() pipeline.Prompt {
	return pipeline.Prompt{
		Name: "summarise", Title: "Summarise a text", Description: "Ask for a short summary of a text.",
		Argument: "text", About: "The text to summarise", Permission: auth.Anyone,
		Text: func(_ context.Context, source string) (string, error) {
			return "Summarise the text below in a few sentences. Keep its facts and figures, and add nothing.\n\n" + text.Fence(source), nil
		},
	}
}
