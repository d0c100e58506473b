package auth

import (
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
)

// Exec is the permission to choose what the daemon runs, or where.
const Exec = "exec"

// Anyone is the permission of a method that every authenticated caller may use.
const Anyone = "anyone"

// Two OAuth scopes stand for many permissions: all reads, and all else that is not privileged.
const (
	scopeRead    = "tools:read"
	scopeExecute = "tools:execute"
)

var (
	readPermissions = []string{
		"agents.list", "agents.info", "tasks.list", "tasks.status", "memory.read", "workflow.list",
		"system.info", "system.metrics", "system.health", "approvals.list",
	}
	privileged = []string{Exec, "admin.*", "approvals.decide", "fleet.work"}
)

// Scopes returns the OAuth scopes that a client should ask for.
func Scopes() []string { return []string{scopeRead, scopeExecute} }

// Grants reports whether a permission in the settings, which may be a wildcard, covers one that a method needs.
func Grants(pattern, permission string) bool { return covers([]string{pattern}, permission) }

// Can reports whether c has a permission.
func (c *Caller) Can(permission string) bool {
	return permission == Anyone || covers(c.allow, permission) && !covers(c.deny, permission)
}

func covers(patterns []string, permission string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		switch pattern {
		case scopeRead:
			return slices.Contains(readPermissions, permission)
		case scopeExecute:
			return !slices.Contains(readPermissions, permission) && !covers(privileged, permission)
		case "tasks.work":
			return permission == pattern || permission == "tasks.progress"
		case "memory.query":
			return permission == "memory.read"
		}
		prefix, wild := strings.CutSuffix(pattern, "*")
		return pattern == permission || wild && strings.HasPrefix(permission, prefix)
	})
}

// Require returns a Forbidden error unless c has the permission. what names the action in the message.
func (c *Caller) Require(permission, what string) error {
	if c.Can(permission) {
		return nil
	}
	remedy := "add it to the caller's permissions in mcp.auth, or to its token's scopes"
	switch {
	case c.TaskID != "":
		remedy = "a running task's token does not have it"
	case permission == "approvals.decide" && (c.Name == "anonymous" || c.Name == "stdio"):
		remedy = "a person decides, with `claude-flow approvals`"
	case strings.HasPrefix(c.credential.bearer, DashboardPrefix):
		remedy = "the dashboard does not have it, or the token that made its link does not; use the claude-flow command"
	case c.Name == "anonymous":
		remedy = "use the claude-flow command without --url, or `claude-flow mcp`, or turn on mcp.auth and send a token that has it"
	}
	return fault.New(fault.Forbidden, "%s needs the permission %q; %s", what, permission, remedy)
}
