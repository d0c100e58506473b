package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/policy"
)

// Origin says where a gateway tool comes from.
type Origin struct {
	// Server is the id of the upstream server, or "custom". Name is the server's name for the tool, and Prefix is its tool_prefix.
	Server, Name, Prefix, Category string
	// Listing is an upstream's own entry in tools/list.
	Listing json.RawMessage
	// CheckAvailable, unless it is nil, returns an error while the tool takes no calls from the caller in the context.
	CheckAvailable func(context.Context) error
	// DescribeSandbox, unless it is nil, says how the calls of attempts run.
	DescribeSandbox func() string
}

// Qualified is the name that always reaches the tool.
func (o *Origin) Qualified() string { return o.Server + ":" + o.Name }

var invalidNameChar = regexp.MustCompile(`[^A-Za-z0-9_.-]`)

// names returns the tool's preferred name, and the one to use if that clashes.
func (o *Origin) names() (preferred, withServer string) {
	preferred = o.Name
	if o.Prefix != "" {
		preferred = o.Prefix + "-" + preferred
	}
	return preferred, invalidNameChar.ReplaceAllString(o.Server+"-"+o.Name, "_")
}

// NewGatewayTool returns a gateway tool. With no Input, its arguments are passed on unchecked.
func NewGatewayTool(t Tool, handle func(context.Context, json.RawMessage) (any, error)) *Tool {
	t.Permission = "tools.invoke"
	t.Toolset = GatewayToolset
	t.handle = handle
	t.Name, _ = t.Origin.names()
	return &t
}

// GatewayToolset is that of upstream and custom tools.
const GatewayToolset = "tools"

// Gateway is what the pipeline needs of the gateway.
type Gateway interface {
	// UnavailableTool returns a refusing tool if the name's server is not connected, or else nil.
	UnavailableTool(name string) *Tool
	// AwaitServers waits, for a limited time, until each server has connected or failed once, or until done returns true.
	AwaitServers(ctx context.Context, done func() bool)
}

// gatewayTools is what the gateway adds to the catalog. It is replaced as a whole.
type gatewayTools struct {
	tools   []*Tool
	byName  map[string]*Tool
	rules   policy.Rules
	changed chan struct{}
}

// SetGatewayTools replaces the gateway's tools and the policy. Calls in flight keep the old ones. It is not safe for concurrent use.
func (p *Pipeline) SetGatewayTools(tools []*Tool, rules policy.Rules) {
	next := &gatewayTools{byName: map[string]*Tool{}, rules: rules, changed: make(chan struct{})}
	claims := map[string][]*Origin{}
	for _, tool := range tools {
		preferred, withServer := tool.Origin.names()
		for _, name := range slices.Compact([]string{preferred, withServer}) {
			claims[name] = append(claims[name], tool.Origin)
		}
	}
	free := func(name string) bool { return p.byName[name] == nil && len(claims[name]) == 1 }
	for _, original := range tools {
		tool := *original
		preferred, withServer := tool.Origin.names()
		tool.aliases = []string{preferred, withServer, tool.Origin.Qualified()}
		switch {
		case free(preferred) && !invalidNameChar.MatchString(preferred):
			tool.Name = preferred
		case free(withServer):
			tool.Name = withServer
		default:
			tool.Name = tool.Origin.Qualified()
		}
		for _, name := range tool.aliases {
			next.byName[name] = &tool
			if len(claims[name]) > 1 {
				next.byName[name] = ambiguous(name, claims[name])
			}
		}
		next.tools = append(next.tools, &tool)
	}
	if last := p.gatewayTools.Swap(next); last != nil {
		close(last.changed)
	}
}

func ambiguous(name string, origins []*Origin) *Tool {
	var choices []string
	for _, o := range origins {
		choices = append(choices, o.Qualified())
	}
	return RefusingTool(name, fault.New(fault.Invalid, "%s could mean %s; call it by one of those names", name, strings.Join(choices, " or ")))
}

// RefusingTool returns a placeholder whose every call fails with the error why.
func RefusingTool(name string, why error) *Tool {
	return &Tool{Name: name, Permission: "tools.invoke", Toolset: GatewayToolset, Origin: &Origin{}, Unlisted: true, refusal: why, aliases: []string{name}}
}

// GatewayTools returns the gateway's tools, and a channel that closes when they or the policy change.
func (p *Pipeline) GatewayTools() ([]*Tool, <-chan struct{}) {
	a := p.gatewayTools.Load()
	return a.tools, a.changed
}

// Resolve returns the tool with a name in any spelling, or nil. A built-in one is never shadowed.
func (p *Pipeline) Resolve(name string) *Tool {
	return cmp.Or(p.byName[name], p.gatewayTools.Load().byName[name])
}

// Find is like Resolve, but waits for upstream servers that are still connecting.
func (p *Pipeline) Find(ctx context.Context, name string) *Tool {
	if tool := p.byName[name]; tool != nil || p.Gateway == nil {
		return tool
	}
	p.Gateway.AwaitServers(ctx, func() bool { // an unprefixed name may still clash with a server that has not connected
		tool := p.Resolve(name)
		return tool != nil && (tool.Origin.Name != name || tool.Origin.Listing == nil)
	})
	if tool := p.Resolve(name); tool != nil {
		return tool
	}
	return p.Gateway.UnavailableTool(name)
}
