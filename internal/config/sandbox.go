package config

import (
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
)

// SandboxFor returns what a project's sandboxes are made from on this machine. environ is the daemon's or the worker's own.
func (c *Config) SandboxFor(p project.Project, environ []string) sandbox.Config {
	config := sandbox.Config{Project: p, Settings: c.Sandbox, Environ: environ}
	for _, file := range []string{c.File, c.MCP.TLSKeyFile, c.Fleet.Temporal.TLSKeyFile} {
		if path, err := p.Resolve(file); file != "" && err == nil {
			config.Private = append(config.Private, path)
		}
	}
	return config
}

// Sandbox returns a function that gives SandboxFor under the settings that are in force when it is called.
func (l *Live) Sandbox(p project.Project, environ []string) func() sandbox.Config {
	return func() sandbox.Config { return l.Get().SandboxFor(p, environ) }
}
