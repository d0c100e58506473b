package runtimes

import (
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/proc"
)

// withVendor returns job's environment on top of the variables of environ that vendor names, less those that drop names.
func withVendor(job agents.Job, environ, vendor, drop []string) []string {
	named := func(variable string, patterns []string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return proc.Named(name, patterns)
	}
	env := slices.DeleteFunc(slices.Clone(environ), func(v string) bool { return !named(v, vendor) })
	return slices.DeleteFunc(append(env, job.Env...), func(v string) bool { return named(v, drop) })
}

// valueIn returns the value that a process with the environment env has for a variable.
func valueIn(env []string, name string) string {
	for _, variable := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// zoneOf returns the time zone of a process with the environment env.
func zoneOf(env []string) *time.Location {
	if slices.ContainsFunc(env, func(v string) bool { return strings.HasPrefix(v, "TZ=") }) {
		if zone, err := time.LoadLocation(strings.TrimPrefix(valueIn(env, "TZ"), ":")); err == nil {
			return zone
		}
	}
	return time.Local
}
