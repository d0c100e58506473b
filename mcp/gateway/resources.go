package gateway

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/yosida95/uritemplate/v3"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/policy"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// serversURI, a server's id, a slash and then a URI always reach that server's resource.
const serversURI = "claude-flow://servers/"

func (u *upstream) qualify(uri string) string { return serversURI + u.ID + "/" + uri }

// resource returns the reading of one resource, as the pipeline takes it.
func (u *upstream) resource(uri string) *pipeline.Tool {
	return pipeline.NewGatewayContent(u.ID+":resources/read", u.contentOrigin(pipeline.ResourceKind+uri), func(ctx context.Context, _ json.RawMessage) (any, error) {
		return u.relayContent(ctx, func(ctx context.Context, session *sdk.ClientSession, progressToken string) (sdk.Result, error) {
			params := &sdk.ReadResourceParams{URI: uri}
			params.SetProgressToken(progressToken)
			return session.ReadResource(ctx, params)
		})
	})
}

// resourceIndex finds the servers that a URI may belong to.
type resourceIndex struct {
	offers  []offer
	builtIn []pipeline.Resource
	listed  map[string][]*upstream
	schemes map[string][]*upstream
}

func (g *Gateway) indexResources(ctx context.Context, awaitStart bool) resourceIndex {
	index := resourceIndex{g.offers(ctx, awaitStart), g.Pipeline.Resources, map[string][]*upstream{}, map[string][]*upstream{}}
	for _, o := range index.offers {
		add := func(to map[string][]*upstream, key string) { to[key] = slices.Compact(append(to[key], o.upstream)) }
		for _, r := range o.content.resources {
			add(index.listed, r.URI)
			add(index.schemes, schemeOf(r.URI))
		}
		for _, t := range o.content.templates {
			add(index.schemes, schemeOf(t.URITemplate))
		}
	}
	return index
}

func schemeOf(uri string) string {
	scheme, _, _ := strings.Cut(uri, ":")
	return strings.ToLower(scheme)
}

func (x resourceIndex) isBuiltIn(uri string) bool {
	return schemeOf(uri) == schemeOf(serversURI) || slices.ContainsFunc(x.builtIn, func(r pipeline.Resource) bool { return r.URI == uri })
}

// owners returns the servers that list a URI, or else those with a template that fits it, or else those that use its scheme.
// The last is for the links in tools' results, which a server need not list.
func (x resourceIndex) owners(uri string) (owners []*upstream) {
	if x.isBuiltIn(uri) {
		return nil
	}
	if owners = x.listed[uri]; owners != nil {
		return owners
	}
	for _, o := range x.offers {
		if slices.ContainsFunc(o.content.templates, func(t *sdk.ResourceTemplate) bool {
			template, err := uritemplate.New(t.URITemplate)
			return err == nil && template.Regexp().MatchString(uri)
		}) {
			owners = append(owners, o.upstream)
		}
	}
	if owners == nil {
		return x.schemes[schemeOf(uri)]
	}
	return owners
}

// Resources lists the servers' resources that the caller in ctx may read. Each keeps its URI, unless that could mean another.
func (g *Gateway) Resources(ctx context.Context) (list []*sdk.Resource) {
	index := g.indexResources(ctx, false)
	waiting, cancel := context.WithTimeout(ctx, connectWait)
	defer cancel()
	for _, o := range index.offers {
		for _, r := range o.resourcesFor(waiting) {
			if !o.allows(ctx, o.resource(r.URI)) {
				continue
			}
			listed := *r
			if !slices.Equal(index.owners(r.URI), []*upstream{o.upstream}) {
				listed.URI = o.qualify(r.URI)
			}
			list = append(list, &listed)
		}
	}
	return list
}

// resourcesFor returns the resources of the instance that takes the caller's calls, since even their names may come from outside the sandbox.
func (o offer) resourcesFor(ctx context.Context) []*sdk.Resource {
	if !slices.ContainsFunc(o.content.resources, func(r *sdk.Resource) bool { return o.allows(ctx, o.resource(r.URI)) }) && o.sandboxed.current() == nil {
		return nil // and no second instance is started
	}
	instance, release, err := o.instanceFor(ctx)
	if err != nil {
		return nil
	}
	defer release()
	if instance == o.upstream {
		return o.content.resources
	}
	pipeline.Yield(ctx)
	instance.await(ctx, connectWait, func(s connState) bool { return s.tried })
	return instance.awaitContent(ctx).resources
}

// ResourceTemplates lists the servers' templates that the caller in ctx may read by.
func (g *Gateway) ResourceTemplates(ctx context.Context) (list []*sdk.ResourceTemplate) {
	index := g.indexResources(ctx, false)
	for _, o := range index.offers {
		for _, t := range o.content.templates {
			if !o.allows(ctx, o.resource(t.URITemplate)) {
				continue
			}
			listed := *t
			if index.isBuiltIn(t.URITemplate) || len(index.schemes[schemeOf(t.URITemplate)]) != 1 {
				listed.URITemplate = o.qualify(t.URITemplate)
			}
			list = append(list, &listed)
		}
	}
	return list
}

// ReadResource reads a server's resource for the caller in ctx. It returns nil and no error if the URI is no server's.
func (g *Gateway) ReadResource(ctx context.Context, asked string) (*sdk.ReadResourceResult, error) {
	u, uri, err := g.findResource(ctx, asked)
	if err != nil {
		return nil, g.Pipeline.HandleError(ctx, "resources/read", err)
	} else if u == nil {
		return nil, nil
	}
	result, err := callContent[sdk.ReadResourceResult](ctx, g, u.resource(uri), struct {
		URI string `json:"uri"`
	}{uri})
	if err != nil {
		return nil, err
	}
	contents := append([]*sdk.ResourceContents{}, result.Contents...)
	contents = slices.DeleteFunc(contents, func(part *sdk.ResourceContents) bool { // a folder may come with the files in it
		return part == nil || part.URI != uri && !u.mayComeWith(ctx, part.URI, uri)
	})
	for _, part := range contents {
		if asked != uri {
			part.URI = u.qualify(part.URI)
		}
	}
	return &sdk.ReadResourceResult{Contents: contents}, nil
}

// mayComeWith reports whether the caller in ctx may have a resource as a part of one that it has read.
// One that needs approval may come only with another that was approved under the same rule.
func (u *upstream) mayComeWith(ctx context.Context, part, read string) bool {
	ruleFor := func(uri string) policy.Rule { return u.gateway.Pipeline.Rule(auth.From(ctx), u.resource(uri)) }
	rule := ruleFor(part)
	return rule.Level == policy.Allow || rule.Level == policy.Ask && rule == ruleFor(read)
}

// findResource returns the server that a URI belongs to, if any, and the URI as that server knows it.
func (g *Gateway) findResource(ctx context.Context, asked string) (u *upstream, uri string, err error) {
	if hasDotSegment(asked) {
		return nil, "", fault.New(fault.Invalid, "a resource's URI may not have . or .. as a part of its path")
	}
	if rest, qualified := strings.CutPrefix(asked, serversURI); qualified {
		id, uri, _ := strings.Cut(rest, "/")
		u, err := g.find(id)
		return u, uri, err
	}
	if schemeOf(asked) == schemeOf(serversURI) {
		return nil, "", nil
	}
	switch owners := g.indexResources(ctx, true).owners(asked); len(owners) {
	case 0:
		return nil, "", nil
	case 1:
		return owners[0], asked, nil
	default:
		uri := text.FirstLine(asked, 200)
		return nil, "", fault.New(fault.Invalid, "%s could mean %s or %s; read it by one of those", uri, owners[0].qualify(uri), owners[1].qualify(uri))
	}
}

// hasDotSegment reports whether a server could resolve a URI to another than the one that the rules saw.
// The query and the fragment count too, since a server that fills in a template takes them for more of the path.
func hasDotSegment(uri string) bool {
	allPath := strings.NewReplacer("?", "/", "#", "/").Replace(uri)
	parts := strings.Split(pipeline.PlainURI(uri)+"/"+pipeline.PlainURI(allPath), "/")
	return slices.Contains(parts, ".") || slices.Contains(parts, "..")
}
