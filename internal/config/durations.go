package config

import (
	"maps"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/schema"
)

// shortestLikely has, for each duration, the least that someone who writes milliseconds is likely to mean.
var shortestLikely = map[string]time.Duration{
	"coordination.leaseTime":               5 * time.Second,
	"coordination.retryDelay":              100 * time.Millisecond,
	"mcp.auth.sessionTimeout":              time.Minute,
	"mcp.loadBalancer.healthCheckInterval": time.Second,
	"mcp.sessionTimeout":                   time.Minute,
	"orchestrator.approvalTimeout":         time.Minute,
	"orchestrator.idleExit":                10 * time.Second,
	"orchestrator.retention":               24 * time.Hour,
	"orchestrator.shutdownTimeout":         time.Second,
	"orchestrator.stallTimeout":            30 * time.Second,
	"orchestrator.taskTimeout":             time.Minute,
	"terminal.commandTimeout":              5 * time.Second,
}

// warnOfMissingUnits looks at the settings as they were written, since a Duration no longer shows whether it had a unit.
func (c *Config) warnOfMissingUnits(tree any) {
	written := map[string]any{}
	flatten(tree, "", written)
	c.MissingUnits = map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(shortestLikely)) {
		if warning := schema.MissingUnit(key, written[key], shortestLikely[key]); warning != "" {
			c.MissingUnits[key] = c.MaskProblem(warning)
			c.Warnings = append(c.Warnings, c.MissingUnits[key])
		}
	}
}
