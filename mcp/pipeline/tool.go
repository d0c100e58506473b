// Package pipeline holds the daemon's catalog, and the one pipeline that every call goes through, whatever its transport.
//
// A Tool is either built in (made by Define, fixed at start) or the gateway's (made by NewGatewayTool, replaceable at any time).
// A running call holds a slot in the queue and blocks its connection's next request, so a handler that is about to wait must Yield.
// Start at Tool, and then Pipeline.Call.
package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/schema"
)

// Effect is what a tool does to the world, for clients that ask before some calls.
type Effect int

// The effects.
const (
	Adds     Effect = iota // it makes something new
	Reads                  // it changes nothing
	Removes                // it ends, deletes or overwrites; repeating it does no more
	Executes               // it runs programs, which may do anything
)

// Tool is a method, and unless Unlisted an MCP tool too.
type Tool struct {
	// Name is its name as a direct method, such as "agents/spawn".
	Name  string
	Title string
	// Description says what the tool does and when to use it. Returns and Errors follow the labels "Returns:" and "Errors:".
	Description, Returns, Errors string
	// Example is a JSON object of arguments.
	Example    string
	Permission string
	Effect     Effect
	// Toolset is the part of Name before the slash, unless it is set.
	Toolset string
	// Fast marks a tool that waits for nothing but the store and the disk.
	Fast bool
	// Unlisted marks a method for programs and people, which is not offered to models.
	Unlisted bool
	// ForAttempts marks a tool that is offered only to the agents of running tasks. Others may call it by its name.
	ForAttempts bool
	// Embedded marks an embedding program's tool, whose results are checked against its schema at each call. Tests check the built-in ones.
	Embedded bool

	// Exempt marks a method that the policy does not apply to, since it is needed to run, inspect or answer the daemon.
	Exempt bool
	// Standin marks the two tools that are listed in place of the gateway's when those are too many.
	Standin bool
	// Origin is set for a gateway tool. Relayed says that the result is already in the form of a tools/call result.
	Origin  *Origin
	Relayed bool

	// Output is set only for a tool that Define did not make. Read it with OutputSchema.
	Input, Output *schema.Schema
	deriveOutput  func() (*schema.Schema, error)
	aliases       []string
	refusal       error
	content       bool // it is an upstream's resource or prompt
	handle        func(context.Context, json.RawMessage) (any, error)
	err           error
}

// Define gives a tool its handler, from whose types its schemas are derived.
func Define[In, Out any](t Tool, handler func(context.Context, In) (Out, error)) *Tool {
	t.Input, t.err = schema.Input[In]()
	t.deriveOutput = sync.OnceValues(outputSchema[Out])
	if t.err == nil && t.Embedded {
		_, t.err = t.deriveOutput()
	}
	if t.Toolset == "" {
		t.Toolset, _, _ = strings.Cut(t.Name, "/")
	}
	t.handle = func(ctx context.Context, params json.RawMessage) (any, error) {
		var in In
		if err := schema.Decode(params, &in); err != nil {
			return nil, fault.New(fault.Invalid, "%v", err)
		}
		return handler(ctx, in)
	}
	return &t
}

func outputSchema[Out any]() (*schema.Schema, error) {
	s, err := schema.Output[Out]()
	if err == nil && s.Properties != nil && s.Properties["timestamp"] == nil {
		s.Properties["timestamp"] = &schema.Schema{Type: "string", Description: "When it was answered"}
	}
	return s, err
}

// OutputSchema returns the schema of the tool's result, or nil. It is derived at first use, since deriving them all would slow a daemon's start.
func (t *Tool) OutputSchema() *schema.Schema {
	if t.deriveOutput == nil {
		return t.Output
	}
	return schema.Must(t.deriveOutput())
}

var toolName = regexp.MustCompile(`^[a-z][a-zA-Z0-9]*([/_][a-z][a-zA-Z0-9]*)*$`)

func (t *Tool) check() error {
	switch {
	case t.err != nil:
		return fmt.Errorf("tool %s: %w", t.Name, t.err)
	case t.handle == nil || !toolName.MatchString(t.Name) || len(t.Name) > 64:
		return fmt.Errorf(`tool %q needs a handler, and a name such as "weather/today" of at most 64 characters`, t.Name)
	case t.Permission == "" || t.Description == "":
		return fmt.Errorf("tool %s needs a description and a permission", t.Name)
	}
	return nil
}

// StyledName returns the tool's name in the style of mcp.toolNaming: camel, snake or slash.
func (t *Tool) StyledName(style string) string {
	if t.Origin != nil {
		return t.Name
	}
	words := strings.FieldsFunc(t.Name, func(r rune) bool { return r == '/' || r == '_' })
	switch style {
	case "snake":
		return strings.Join(words, "_")
	case "slash":
		return t.Name
	}
	for i := 1; i < len(words); i++ {
		words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
	}
	return strings.Join(words, "")
}

// Help is the description that a model chooses the tool by.
func (t *Tool) Help() string {
	if t.Origin != nil {
		return t.Description
	}
	var required, optional []string
	for _, name := range t.Input.PropertyOrder {
		if slices.Contains(t.Input.Required, name) {
			required = append(required, name+" (required)")
		} else {
			optional = append(optional, name)
		}
	}
	if len(optional) > 4 { // every client shows the schema too, and the list has to stay small
		optional = append(optional[:2], "and more")
	}
	help := t.Description + "\n\nArgs: " + cmp.Or(strings.Join(append(required, optional...), ", "), "none")
	for _, part := range [][2]string{{"Returns", t.Returns}, {"Errors", t.Errors}, {"Example", t.Example}} {
		if part[1] != "" {
			help += "\n" + part[0] + ": " + part[1]
		}
	}
	return help
}

// Refusal returns the error of a tool made by RefusingTool, and otherwise nil. t may be nil.
func (t *Tool) Refusal() error {
	if t == nil {
		return nil
	}
	return t.refusal
}

// Aliases returns the names that the policy knows the tool by.
func (t *Tool) Aliases() []string { return slices.Compact(slices.Clone(t.aliases)) }

// Extras is the toolset that is listed only when it is asked for.
const Extras = "extras"

// InToolsets reports whether the tool is in one of the toolsets. An empty list means all but Extras.
func (t *Tool) InToolsets(toolsets []string) bool {
	return len(toolsets) == 0 && t.Toolset != Extras || slices.Contains(toolsets, t.Toolset)
}
