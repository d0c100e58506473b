package server

import (
	"context"
	"slices"
	"strings"

	sdkrpc "github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

const idVariable = "{id}"

func (s *Server) addResources() {
	for _, r := range s.Pipeline.Resources {
		if strings.Contains(r.URI, idVariable) {
			s.sdk.AddResourceTemplate(&sdk.ResourceTemplate{URITemplate: r.URI, Name: r.Name, Description: r.Description, MIMEType: r.MIMEType}, s.readResource)
		} else {
			s.sdk.AddResource(&sdk.Resource{URI: r.URI, Name: r.Name, Description: r.Description, MIMEType: r.MIMEType}, s.readResource)
		}
	}
}

// findResource returns the resource that a URI or a template names, and the id in it.
func (s *Server) findResource(uri string) (found *pipeline.Resource, id string) {
	for i, r := range s.Pipeline.Resources {
		before, after, templated := strings.Cut(r.URI, idVariable)
		rest, begins := strings.CutPrefix(uri, before)
		id, ends := strings.CutSuffix(rest, after)
		if begins && ends && !strings.Contains(id, "/") && templated == (id != "") {
			return &s.Pipeline.Resources[i], id
		}
	}
	return nil, ""
}

func (s *Server) readResource(ctx context.Context, request *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
	uri := request.Params.URI
	r, id := s.findResource(uri)
	if r == nil {
		return nil, sdk.ResourceNotFoundError(uri)
	}
	if err := auth.From(ctx).Require(r.Permission, r.URI); err != nil {
		return nil, s.toSDKError(ctx, "resources/read", err)
	}
	content, err := r.Read(ctx, id)
	if fault.Is(err, fault.NotFound) {
		return nil, notFound(uri, err)
	}
	if err != nil {
		return nil, s.toSDKError(ctx, "resources/read", err)
	}
	return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{URI: uri, MIMEType: r.MIMEType, Text: content}}}, nil
}

// notFound is the error that MCP has for a missing resource, with our reason and kind.
func notFound(uri string, reason error) error {
	return &sdkrpc.Error{Code: sdkrpc.CodeInvalidParams, Message: reason.Error(), Data: jsonrpc.Raw(struct {
		URI  string     `json:"uri"`
		Kind fault.Kind `json:"kind"`
	}{uri, fault.NotFound})}
}

func (s *Server) subscribeResource(ctx context.Context, request *sdk.SubscribeRequest) error {
	r, id := s.findResource(request.Params.URI)
	if r == nil {
		return sdk.ResourceNotFoundError(request.Params.URI)
	}
	var ids []string
	err := auth.From(ctx).Require(r.Permission, r.URI)
	if err == nil && id != "" {
		// Updates are announced under the full id, so a subscription to a shortened id would never get one.
		if ids, err = s.Pipeline.IDs(ctx, r.Table, id); err == nil && !slices.Contains(ids, id) {
			err = fault.New(fault.Invalid, "there is no such record; a subscription needs its whole id")
		}
	}
	if err != nil {
		return s.toSDKError(ctx, "resources/subscribe", err)
	}
	return nil
}

func (s *Server) filterResources(ctx context.Context, list sdk.Result) {
	hidden := func(uri string) bool {
		r, _ := s.findResource(uri)
		return r != nil && !auth.From(ctx).Can(r.Permission)
	}
	switch l := list.(type) {
	case *sdk.ListResourcesResult:
		l.Resources = slices.DeleteFunc(l.Resources, func(r *sdk.Resource) bool { return hidden(r.URI) })
	case *sdk.ListResourceTemplatesResult:
		l.ResourceTemplates = slices.DeleteFunc(l.ResourceTemplates, func(r *sdk.ResourceTemplate) bool { return hidden(r.URITemplate) })
	}
}

// complete offers the newest ids that fit, where a resource's template or a prompt asks for one.
func (s *Server) complete(ctx context.Context, request *sdk.CompleteRequest) (*sdk.CompleteResult, error) {
	var table, permission string
	if r, _ := s.findResource(request.Params.Ref.URI); r != nil {
		table, permission = r.Table, r.Permission
	} else if p := s.findPrompt(request.Params.Ref.Name); p != nil {
		table, permission = p.Table, p.Permission
	}
	if table == "" || !auth.From(ctx).Can(permission) {
		return &sdk.CompleteResult{}, nil
	}
	ids, err := s.Pipeline.IDs(ctx, table, request.Params.Argument.Value)
	if err != nil {
		return nil, s.toSDKError(ctx, "completion/complete", err)
	}
	const maxValues = 100 // that MCP allows
	return &sdk.CompleteResult{Completion: sdk.CompletionResultDetails{Values: ids[:min(len(ids), maxValues)], HasMore: len(ids) > maxValues}}, nil
}
