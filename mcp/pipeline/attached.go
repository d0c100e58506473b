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

// Origin says where a tool of the gateway's comes from.
type Origin struct {
	// Server is the id of its upstream, or "custom". Name is what that calls it, and Prefix is the server's tool_prefix.
	Server, Name, Prefix, Category string
	// Listing is an upstream's own entry in tools/list.
	Listing json.RawMessage
	// Down, unless it is nil, returns why its server takes no calls now.
	Down func() error
}

// Qualified is the name that always reaches the tool.
func (o *Origin) Qualified() string { return o.Server + ":" + o.Name }

var unlistable = regexp.MustCompile(`[^A-Za-z0-9_.-]`)

// names returns what it is called if nothing else is, and what if something is.
func (o *Origin) names() (own, apart string) {
	own = o.Name
	if o.Prefix != "" {
		own = o.Prefix + "-" + own
	}
	return own, unlistable.ReplaceAllString(o.Server+"-"+o.Name, "_")
}

// Attachment returns a tool of the gateway's. With no Input, its arguments are passed on unchecked.
func Attachment(t Tool, handle func(context.Context, json.RawMessage) (any, error)) *Tool {
	t.Permission, t.Toolset, t.handle = "tools.invoke", gatewayToolset, handle
	t.Name, _ = t.Origin.names()
	return &t
}

// gatewayToolset is that of upstream and custom tools.
const gatewayToolset = "tools"

// Reach is the gateway, as the pipeline sees it.
type Reach interface {
	// Unreached returns a tool that says why a name cannot be called, if the name is that of a tool whose server is not connected.
	Unreached(name string) *Tool
	// Settle waits until each server has connected or failed for the first time, or done says that it need not, though not for long.
	Settle(ctx context.Context, done func() bool)
}

// attached is what the gateway adds to the catalog. It is replaced as a whole.
type attached struct {
	tools   []*Tool
	byName  map[string]*Tool
	rules   policy.Rules
	changed chan struct{}
}

// Attach replaces the gateway's tools and the policy. Calls in flight go on with what they began with. It is not for concurrent use.
func (p *Pipeline) Attach(tools []*Tool, rules policy.Rules) {
	next := &attached{byName: map[string]*Tool{}, rules: rules, changed: make(chan struct{})}
	claims := map[string][]*Origin{}
	for _, tool := range tools {
		own, apart := tool.Origin.names()
		for _, name := range slices.Compact([]string{own, apart}) {
			claims[name] = append(claims[name], tool.Origin)
		}
	}
	free := func(name string) bool { return p.byName[name] == nil && len(claims[name]) == 1 }
	for _, original := range tools {
		tool := *original
		own, apart := tool.Origin.names()
		tool.spellings = []string{own, apart, tool.Origin.Qualified()}
		switch {
		case free(own) && !unlistable.MatchString(own):
			tool.Name = own
		case free(apart):
			tool.Name = apart
		default:
			tool.Name = tool.Origin.Qualified()
		}
		for _, name := range tool.spellings {
			if next.byName[name] = &tool; len(claims[name]) > 1 {
				next.byName[name] = ambiguous(name, claims[name])
			}
		}
		next.tools = append(next.tools, &tool)
	}
	if last := p.attached.Swap(next); last != nil {
		close(last.changed)
	}
}

func ambiguous(name string, origins []*Origin) *Tool {
	var choices []string
	for _, o := range origins {
		choices = append(choices, o.Qualified())
	}
	return Refusing(name, fault.New(fault.Invalid, "%s could mean %s; call it by one of those names", name, strings.Join(choices, " or ")))
}

// Refusing returns a tool that only says why its name cannot be called.
func Refusing(name string, why error) *Tool {
	return &Tool{Name: name, Permission: "tools.invoke", Toolset: gatewayToolset, Origin: &Origin{}, Unlisted: true, refusal: why, spellings: []string{name}}
}

// Attached returns the gateway's tools, and a channel that closes when they or the policy change.
func (p *Pipeline) Attached() ([]*Tool, <-chan struct{}) {
	a := p.attached.Load()
	return a.tools, a.changed
}

// Resolve returns the tool with a name in any spelling, or nil. A built-in one is never shadowed.
func (p *Pipeline) Resolve(name string) *Tool {
	return cmp.Or(p.byName[name], p.attached.Load().byName[name])
}

// Find is Resolve for a caller, who may have come before the tool's server has connected.
func (p *Pipeline) Find(ctx context.Context, name string) *Tool {
	if tool := p.byName[name]; tool != nil || p.Reach == nil {
		return tool
	}
	p.Reach.Settle(ctx, func() bool { // an upstream's bare name may yet turn out to be another's too
		tool := p.Resolve(name)
		return tool != nil && (tool.Origin.Name != name || tool.Origin.Listing == nil)
	})
	if tool := p.Resolve(name); tool != nil {
		return tool
	}
	return p.Reach.Unreached(name)
}
