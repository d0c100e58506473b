package server

import (
	"context"
	"slices"

	sdkrpc "github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// Upstreams has the resources and prompts of the gateway's servers, as the caller in each context may see them.
type Upstreams interface {
	Resources(context.Context) []*sdk.Resource
	ResourceTemplates(context.Context) []*sdk.ResourceTemplate
	Prompts(context.Context) []*sdk.Prompt
	// ReadResource and GetPrompt return nil and no error for what is no server's. Their errors have been through Pipeline.HandleError.
	ReadResource(ctx context.Context, uri string) (*sdk.ReadResourceResult, error)
	GetPrompt(ctx context.Context, name string, arguments map[string]string) (*sdk.GetPromptResult, error)
	// ContentChanged receives a value when a list has changed.
	ContentChanged() <-chan struct{}
}

// relayContent answers a request for an upstream's resource or prompt. It returns nil and no error for any other request.
func (s *Server) relayContent(ctx context.Context, request sdk.Request) (sdk.Result, error) {
	if s.Upstreams == nil {
		return nil, nil
	}
	switch r := request.(type) {
	case *sdk.ReadResourceRequest:
		if builtIn, _ := s.findResource(r.Params.URI); builtIn != nil {
			break
		}
		result, err := s.Upstreams.ReadResource(pipeline.WithHooks(ctx, sdkHooks(ctx, r, r.Params.GetProgressToken())), r.Params.URI)
		if fault.Is(err, fault.NotFound) {
			return nil, notFound(r.Params.URI, err)
		} else if result != nil {
			result.CacheScope = "private"
			return result, nil
		}
		return nil, wireError(err)
	case *sdk.GetPromptRequest:
		if s.findPrompt(r.Params.Name) != nil {
			break
		}
		result, err := s.Upstreams.GetPrompt(pipeline.WithHooks(ctx, sdkHooks(ctx, r, r.Params.GetProgressToken())), r.Params.Name, r.Params.Arguments)
		if result != nil {
			return result, nil
		}
		return nil, wireError(err)
	}
	return nil, nil
}

// wireError gives an error that has been through Pipeline.HandleError the SDK's form. err may be nil.
func wireError(err error) error {
	if err == nil {
		return nil
	}
	e := jsonrpc.ErrorOf(err)
	return &sdkrpc.Error{Code: int64(e.Code), Message: e.Message, Data: e.Data}
}

// addUpstreamContent adds the upstreams' entries to the last page of a list, if the caller has the gateway's toolset.
func (s *Server) addUpstreamContent(ctx context.Context, request sdk.Request, list sdk.Result) {
	if toolsets := s.toolsetsFor(ctx); s.Upstreams == nil || len(toolsets) > 0 && !slices.Contains(toolsets, pipeline.GatewayToolset) {
		return
	}
	ctx = pipeline.WithHooks(ctx, sdkHooks(ctx, request, nil))
	switch l := list.(type) {
	case *sdk.ListResourcesResult:
		if l.NextCursor == "" {
			l.Resources = append(l.Resources, s.Upstreams.Resources(ctx)...)
		}
	case *sdk.ListResourceTemplatesResult:
		if l.NextCursor == "" {
			l.ResourceTemplates = append(l.ResourceTemplates, s.Upstreams.ResourceTemplates(ctx)...)
		}
	case *sdk.ListPromptsResult:
		if l.NextCursor == "" {
			l.Prompts = append(l.Prompts, s.Upstreams.Prompts(ctx)...)
		}
	}
}
