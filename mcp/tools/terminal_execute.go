package tools

import (
	"cmp"
	"context"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/mcp/terminal"
)

type commandInput struct {
	Command string   `json:"command" min:"1" jsonschema:"A line of shell, or with args a program"`
	Args    []string `json:"args,omitzero" jsonschema:"Arguments. With these no shell is used"`
	startOptions
	Timeout    schema.Duration `json:"timeout,omitempty" jsonschema:"Its time limit, such as 30s (the default)"`
	TerminalID string          `json:"terminalId,omitempty" jsonschema:"Run it in this terminal, with one output stream"`
}

// startOptions is the folder and the variables that a command or a terminal starts with.
type startOptions struct {
	Cwd string            `json:"cwd,omitempty" jsonschema:"Where to start (default: the project root)"`
	Env map[string]string `json:"env,omitempty" jsonschema:"Variables to add"`
}

func (ts *TerminalTools) terminalExecute() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "terminal/execute", Title: "Run a command", Permission: auth.Exec, Effect: pipeline.Executes,
		Description: "Run a command on the daemon's machine, and wait. Use it for quick work, and tasksCreate for long.",
		Returns:     "stdout and stderr, each cut to 64 KiB, and statusCode, which is 124 for a time-out.",
		Errors:      "forbidden outside terminal.allowedCommands; invalid if it cannot start; not_found for a closed terminal.",
		Example:     `{"command":"git","args":["status","--short"]}`,
	}, ts.execute)
}

type commandResult struct {
	proc.Result
	TerminalClosed bool `json:"terminalClosed,omitempty" jsonschema:"The terminal's shell ended with this command"`
}

func (ts *TerminalTools) execute(ctx context.Context, in commandInput) (out commandResult, err error) {
	settings := ts.Settings.Get().Terminal
	allowed, limit := proc.Allowlist(settings.AllowedCommands), cmp.Or(in.Timeout, settings.CommandTimeout).Std()
	c, err := allowed.Line(in.Command)
	if in.Args != nil {
		c, err = allowed.Program(in.Command, in.Args)
	}
	if err != nil {
		return out, err
	}
	var term *terminal.Terminal
	if in.TerminalID != "" {
		if term, err = ts.usableTerminal(in.TerminalID); err != nil {
			return out, err
		}
	}
	if err := ts.prepare(ctx, &c, in.startOptions, auditSubject(in.Command)); err != nil {
		return out, err
	}
	if term != nil {
		out.Result, err = term.Run(ctx, terminalScript(in, c.Dir), limit, func() { pipeline.Yield(ctx) })
		out.TerminalClosed = term.HasEnded()
		return out, err
	}
	pipeline.Yield(ctx)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	out.Result, err = ts.Terminals.Run(ctx, c, settings.PoolSize)
	return out, err
}

// prepare sets a command's folder and environment, and writes subject to the audit log.
func (ts *TerminalTools) prepare(ctx context.Context, c *proc.Command, at startOptions, subject string) (err error) {
	if err := fault.Problems(proc.EnvProblems("env", at.Env)); err != nil {
		return err
	}
	if c.Dir, err = ts.Paths.folder(ctx, "cwd", cmp.Or(at.Cwd, ".")); err != nil {
		return err
	}
	settings := ts.Settings.Get()
	c.Env = proc.AppendEnv(settings.ChildEnv(ts.Environ), at.Env)
	return ts.Audit.RecordChange(ctx, settings.Mask(subject))
}

// auditSubject returns what the audit log may show of a command line: its first word, unless that sets a variable.
func auditSubject(line string) string {
	word := strings.Fields(line)[0]
	if name, _, sets := strings.Cut(word, "="); sets {
		return name + "=" + secret.Placeholder
	}
	return word
}

// terminalScript returns a command for a terminal's shell. Its own cwd and env last only as long as it does.
func terminalScript(in commandInput, dir string) string {
	line := in.Command
	if in.Args != nil {
		line = shellquote.Join(append([]string{in.Command}, in.Args...)...)
	}
	var first []string
	if in.Cwd != "" {
		first = append(first, shellquote.Join("cd", dir)+" || exit")
	}
	if len(in.Env) > 0 {
		first = append(first, shellquote.Join(proc.AppendEnv([]string{"export"}, in.Env)...))
	}
	if first == nil {
		return line
	}
	return "(" + strings.Join(append(first, line), "\n") + "\n)"
}
