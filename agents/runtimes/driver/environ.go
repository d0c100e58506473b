// Package driver holds what the runtime drivers share: environments, prompts, transcripts and limits on reported usage.
package driver

import (
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/proc"
)

// WithVendor returns job's environment on top of the variables of environ that vendor names, less those that drop names.
func WithVendor(job agents.Job, environ, vendor, drop []string) []string {
	named := func(variable string, patterns []string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return proc.Named(name, patterns)
	}
	env := slices.DeleteFunc(slices.Clone(environ), func(v string) bool { return !named(v, vendor) })
	return slices.DeleteFunc(append(env, job.Env...), func(v string) bool { return named(v, drop) })
}

// ValueIn returns the value that a process with the environment env has for a variable.
func ValueIn(env []string, name string) string {
	for _, variable := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}
