package tools

import (
	"cmp"
	"context"
	"maps"
	"os"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/mcp/terminal"
)

type terminalInput struct {
	startOptions
	Shell string `json:"shell,omitempty" jsonschema:"A POSIX shell such as bash (default /bin/sh)"`
}

type terminalResult struct {
	Terminal terminal.Info `json:"terminal" jsonschema:"The terminal"`
}

var errNoShell = fault.New(fault.Forbidden, "a terminal is a shell, and terminal.allowedCommands rules those out; use terminal/execute without one")

func (ts *TerminalTools) terminalCreate() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "terminal/create", Title: "Open a terminal", Permission: auth.Exec, Effect: pipeline.Executes,
		Description: "Open a shell on a real terminal. Use it to keep a folder and variables, or for a TTY.",
		Returns:     "the terminal, for terminalExecute.",
		Errors:      "unavailable at terminal.poolSize; forbidden while terminal.allowedCommands is set.",
		Example:     `{"env":{"STAGE":"test"}}`,
	}, func(ctx context.Context, in terminalInput) (terminalResult, error) {
		settings := ts.Settings.Get().Terminal
		if settings.AllowedCommands != nil {
			return terminalResult{}, errNoShell
		}
		shell := proc.Command{Path: cmp.Or(in.Shell, "/bin/sh")}
		// Nobody is there to page through output.
		env := map[string]string{"TERM": "dumb", "PAGER": "cat", "GIT_PAGER": "cat", "HISTFILE": os.DevNull}
		maps.Copy(env, in.Env)
		if err := ts.prepare(ctx, &shell, startOptions{in.Cwd, env}, shell.Path); err != nil {
			return terminalResult{}, err
		}
		term, err := ts.Terminals.Open(ctx, shell, settings.PoolSize)
		if err != nil {
			return terminalResult{}, err
		}
		return terminalResult{term.Info()}, nil
	})
}

// usableTerminal returns an open terminal, unless terminal.allowedCommands has been set since it was opened.
func (ts *TerminalTools) usableTerminal(ref string) (*terminal.Terminal, error) {
	if ts.Settings.Get().Terminal.AllowedCommands != nil {
		return nil, errNoShell
	}
	return ts.Terminals.Get(ref)
}
