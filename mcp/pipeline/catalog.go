package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
)

// Resource is something that an MCP client can read, and subscribe to.
type Resource struct {
	// URI is a template if it holds {id}.
	URI               string
	Name, Description string
	MIMEType          string
	Permission        string
	Read              func(ctx context.Context, id string) (string, error)
	// Family is the prefix of the events that change the resource, such as "task:". Their subject is the id.
	// If it is empty, the resource changes with the settings.
	Family string
	// Table holds the records that the id names, for completing and checking one.
	Table string
}

// Prompt is a message that a person can pick in an MCP client.
type Prompt struct {
	Name, Title, Description string
	// Argument is the one thing that the person fills in, and About says what it is.
	Argument, About string
	// Table holds the records that the argument names, if it is an id.
	Table      string
	Permission string
	Text       func(ctx context.Context, argument string) (string, error)
}

// Catalog is all that the daemon offers.
type Catalog struct {
	// Instructions teach a model how the tools fit together.
	Instructions string
	Tools        []*Tool
	Resources    []Resource
	Prompts      []Prompt
	// IDs returns the newest ids in a table that begin with prefix.
	IDs func(ctx context.Context, table, prefix string) ([]string, error)
}

// CheckToolsets returns an error for a name that is no toolset's.
func (c Catalog) CheckToolsets(names []string) error {
	known := []string{GatewayToolset}
	for _, tool := range c.Tools {
		if !tool.Unlisted && !slices.Contains(known, tool.Toolset) {
			known = append(known, tool.Toolset)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fault.New(fault.Invalid, "there is no toolset %q; choose from %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

// UnmatchedPermissions warns of permissions in the settings that match no tool, which are most likely mistyped.
func (c Catalog) UnmatchedPermissions(settings config.Auth) (warnings []string) {
	var granted []string
	for _, t := range settings.Tokens {
		granted = append(granted, t.Permissions...)
	}
	for _, u := range settings.Users {
		granted = append(granted, u.Permissions...)
	}
	for _, pattern := range granted {
		if !slices.ContainsFunc(c.Tools, func(t *Tool) bool { return auth.Grants(pattern, t.Permission) }) {
			warnings = append(warnings, fmt.Sprintf("the permission %q in mcp.auth allows nothing; tools/schema names the one that a method needs", pattern))
		}
	}
	return warnings
}
