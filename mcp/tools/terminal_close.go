package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

type terminalRef struct {
	TerminalID string `json:"terminalId" min:"1" jsonschema:"The terminal's id"`
}

func (ts *TerminalTools) terminalClose() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "terminal/close", Title: "Close a terminal", Permission: auth.Exec, Effect: pipeline.Removes,
		Description: "End a terminal's shell and all that it started. Use it when done.",
		Returns:     "its id, once its processes are gone.",
		Errors:      "not_found.",
		Example:     `{"terminalId":"2NB8RV"}`,
	}, func(ctx context.Context, in terminalRef) (terminalRef, error) {
		term, err := ts.Terminals.Get(in.TerminalID)
		if err != nil {
			return in, err
		}
		in.TerminalID = term.Info().ID
		if err := ts.Audit.RecordChange(ctx, in.TerminalID); err != nil {
			return in, err
		}
		term.Close()
		return in, nil
	})
}
