package tools

import (
	"context"
	"slices"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/mcp/terminal"
)

type terminalFilter struct {
	IncludeIdle *bool `json:"includeIdle,omitempty" jsonschema:"List those that run no command too (default true)"`
	store.Page
}

type terminalList struct {
	Terminals []terminal.Info `json:"terminals" jsonschema:"The terminals, oldest first"`
	pageCounts
}

func (ts *TerminalTools) terminalList() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "terminal/list", Title: "List terminals", Permission: auth.Exec, Effect: pipeline.Reads,
		Description: "List the open terminals. Use it to find one.",
		Returns:     "terminals.",
		Errors:      "none.",
		Example:     `{}`,
	}, func(_ context.Context, in terminalFilter) (terminalList, error) {
		all := slices.DeleteFunc(ts.Terminals.List(), func(t terminal.Info) bool { return in.IncludeIdle != nil && !*in.IncludeIdle && !t.Busy })
		page := pageOf(all, in.Offset, in.Size())
		return terminalList{page, pageCounts{len(page), len(all)}}, nil
	})
}
