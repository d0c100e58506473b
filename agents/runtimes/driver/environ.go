// Package driver holds what the runtime drivers share: environments, prompts, transcripts and limits on reported usage.
package driver

import (
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/proc"
)

// VendorEnv returns the variables of environ that match the vendor patterns, followed by job.Env, without those that match drop.
func VendorEnv(job agents.Job, environ, vendor, drop []string) []string {
	matches := func(variable string, patterns []string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return proc.NameMatches(name, patterns)
	}
	env := slices.DeleteFunc(slices.Clone(environ), func(v string) bool { return !matches(v, vendor) })
	return slices.DeleteFunc(append(env, job.Env...), func(v string) bool { return matches(v, drop) })
}

// Getenv returns the value that a process with the environment env has for a variable.
func Getenv(env []string, name string) string {
	for _, variable := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}
