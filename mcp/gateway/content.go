package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
	"time"

	sdkrpc "github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/policy"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

const (
	// maxListed is how many resources, templates or prompts are listed of one server. Further resources can still be read.
	maxListed = 1000
	// contentMaxAge is how old a listing may be when a client asks, before it is fetched again. Not all servers announce changes.
	contentMaxAge = time.Minute
)

// content is what a server offers besides tools. It is replaced as a whole.
type content struct {
	resources []*sdk.Resource
	templates []*sdk.ResourceTemplate
	prompts   []*sdk.Prompt
}

func (c content) isEmpty() bool { return len(c.resources)+len(c.templates)+len(c.prompts) == 0 }

// listContent fetches the server's resources and prompts. A list that fails stays as it was, and the server's tools go on working.
func (u *upstream) listContent(ctx context.Context, session *sdk.ClientSession) {
	ctx, cancel := context.WithTimeout(ctx, u.timeout())
	defer cancel()
	last, _ := u.snapshot()
	var next content
	capabilities := session.InitializeResult().Capabilities
	if capabilities != nil && capabilities.Resources != nil {
		next.resources = collect(u, "resources", session.Resources(ctx, nil), last.content.resources)
		next.templates = collect(u, "resource templates", session.ResourceTemplates(ctx, nil), last.content.templates)
	}
	if capabilities != nil && capabilities.Prompts != nil {
		next.prompts = collect(u, "prompts", session.Prompts(ctx, nil), last.content.prompts)
	}
	u.update(func(s *connState) { s.content, s.listedAt = next, time.Now() })
	if !reflect.DeepEqual(last.content, next) {
		signal(u.gateway.contentChanged)
	}
}

func collect[T any](u *upstream, what string, pages iter.Seq2[*T, error], last []*T) (list []*T) {
	count := 0
	for item, err := range pages {
		if e, ok := errors.AsType[*sdkrpc.Error](err); ok && e.Code == sdkrpc.CodeMethodNotFound {
			return nil
		} else if err != nil {
			fmt.Fprintf(u.log, "! it could not list its %s: %v\n", what, err)
			return last
		}
		if count++; count > maxListed {
			fmt.Fprintf(u.log, "! only the first %d of its %s are listed\n", maxListed, what)
			break
		}
		if item != nil {
			list = append(list, item)
		}
	}
	return list
}

// signal marks a channel with room for one, unless it is marked already.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// ContentChanged receives a value when the servers' resources or prompts, or the rules on them, have changed. It is for one reader.
func (g *Gateway) ContentChanged() <-chan struct{} { return g.contentChanged }

// offer is a server with its content at one moment.
type offer struct {
	*upstream
	content content
}

// offers returns the content of each server. It waits briefly for a first listing, and with awaitStart for servers that are starting.
func (g *Gateway) offers(ctx context.Context, awaitStart bool) (offers []offer) {
	if awaitStart || auth.From(ctx).TaskID != "" { // some agents read a list only once
		g.AwaitServers(ctx, func() bool { return false })
	}
	ctx, cancel := context.WithTimeout(ctx, connectWait)
	defer cancel()
	for _, u := range g.all() {
		offers = append(offers, offer{u, u.awaitContent(ctx)})
	}
	return offers
}

func (u *upstream) awaitContent(ctx context.Context) content {
	s, _ := u.snapshot()
	if s.state == connected && s.listedAt.IsZero() {
		pipeline.Yield(ctx)
		s = u.await(ctx, connectWait, func(s connState) bool { return s.state != connected || !s.listedAt.IsZero() })
	} else if s.state == connected && time.Since(s.listedAt) > contentMaxAge {
		signal(u.relistContent)
	}
	return s.content
}

// allows reports whether the caller in ctx may use one of a server's resources or prompts.
func (u *upstream) allows(ctx context.Context, item *pipeline.Tool) bool {
	return u.gateway.Pipeline.Allows(auth.From(ctx), item) && u.checkLocal(ctx) == nil
}

// contentOrigin returns the Origin of a resource or a prompt, whose name for the policy is its kind and then its URI or name.
func (u *upstream) contentOrigin(name string) *pipeline.Origin {
	return &pipeline.Origin{Server: u.ID, Name: name, Prefix: u.Prefix, CheckAvailable: func(ctx context.Context) error { return u.gateway.current(u).checkAvailable(ctx) }}
}

// relayContent reads a resource or gets a prompt. That changes nothing, so it may be repeated unless a person approved it.
func (u *upstream) relayContent(ctx context.Context, r request) (sdk.Result, error) {
	result, err := u.gateway.current(u).relay(ctx, r, !pipeline.Approved(ctx))
	if said, ok := errors.AsType[*serverError](err); ok {
		return nil, said.fault()
	}
	return result, err
}

// callContent takes a read through the pipeline, as a tool's call is.
func callContent[Result any](ctx context.Context, g *Gateway, item *pipeline.Tool, params any) (*Result, error) {
	encoded, err := schema.Encode(params)
	if err == nil {
		encoded, err = g.Pipeline.Call(ctx, item, encoded)
	}
	if err != nil {
		return nil, err
	}
	result := new(Result)
	if err := json.Unmarshal(encoded, result); err != nil {
		return nil, fault.Wrap(err, "cannot decode the answer to %s", item.Name)
	}
	return result, nil
}

// coversContent reports whether a rule is about some server's resources or prompts.
func (g *Gateway) coversContent(rule policy.Rule) bool {
	server, _, forResources := strings.Cut(strings.ToLower(rule.Pattern), pipeline.ResourceKind)
	return slices.ContainsFunc(g.all(), func(u *upstream) bool {
		s, _ := u.snapshot()
		anyResource := u.resource("").Aliases()
		if len(s.content.resources)+len(s.content.templates) > 0 && (rule.Covers(anyResource) || forResources && policy.Matcher(server+pipeline.ResourceKind)(anyResource)) {
			return true
		}
		return slices.ContainsFunc(s.content.prompts, func(p *sdk.Prompt) bool { return rule.Covers(u.prompt(p.Name, nil).Aliases()) })
	})
}
