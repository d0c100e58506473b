package runtimes

import (
	"slices"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/acp"
	"github.com/claudeflow/claude-flow/agents/runtimes/claude"
	"github.com/claudeflow/claude-flow/agents/runtimes/codex"
	"github.com/claudeflow/claude-flow/agents/runtimes/command"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/config"
)

// builtin is a runtime that needs no settings.
type builtin struct {
	name string
	config.Runtime
	// npmPackage installs its program.
	npmPackage string
}

// builtins are in the order in which the default is chosen.
var builtins = []builtin{
	{"claude", config.Runtime{Kind: "claude", Command: "claude"}, "@anthropic-ai/claude-code"},
	{"codex", config.Runtime{Kind: "codex", Command: "codex"}, "@openai/codex"},
	{"gemini", config.Runtime{Kind: "acp", Command: "gemini"}, "@google/gemini-cli"},
	{"opencode", config.Runtime{Kind: "acp", Command: "opencode"}, "opencode-ai"},
}

func findBuiltin(name string) (b builtin) {
	if i := slices.IndexFunc(builtins, func(b builtin) bool { return b.name == name }); i >= 0 {
		b = builtins[i]
	}
	return b
}

// newDriver returns the driver for a runtime's kind. environ is the daemon's own environment, with the vendors' credentials.
func newDriver(name string, r config.Runtime, environ []string) agents.Runtime {
	switch r.Kind {
	case "claude":
		return claude.Driver{Runtime: r, Environ: environ}
	case "codex":
		return codex.Driver{Runtime: r, Environ: environ}
	case "acp":
		return acp.New(name, r, environ)
	}
	return command.Driver{Runtime: r}
}

type resumable interface {
	// Interactive returns the program and arguments that open a conversation on a terminal.
	Interactive(driver.Resume) []string
	// Environment returns the job's variables, and those of the vendor.
	Environment(job agents.Job) []string
}

// Interactive returns the command that resumes a runtime's conversation on a terminal, or nil if there is none.
func (s *Set) Interactive(name string, r driver.Resume) []string {
	if cli, ok := s.current.Load().drivers[name].(resumable); ok && r.Conversation != "" {
		return cli.Interactive(r)
	}
	return nil
}

// Environment returns the job's variables, and those that a runtime's Interactive command gets of the vendor's.
func (s *Set) Environment(name string, job agents.Job) []string {
	if cli, ok := s.current.Load().drivers[name].(resumable); ok {
		return cli.Environment(job)
	}
	return job.Env
}
