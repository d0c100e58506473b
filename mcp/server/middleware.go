package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	sdkrpc "github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

const (
	// lastSessionVersion is the last revision of MCP that begins with initialize. Later revisions are named in each request.
	lastSessionVersion = "2025-11-25"

	initializeMethod = "initialize"
	cancelledMethod  = "notifications/cancelled"
	listenMethod     = "subscriptions/listen"
	listeningMethod  = "notifications/subscriptions/acknowledged"

	yieldKey = "yield"
)

var (
	standardMethods = setOf(initializeMethod, "server/discover", "ping", "logging/setLevel", "completion/complete", listenMethod,
		"tools/list", "tools/call", "prompts/list", "prompts/get",
		"resources/list", "resources/templates/list", "resources/read", "resources/subscribe", "resources/unsubscribe")
	sessionVersions  = setOf("", "2024-11-05", "2025-03-26", "2025-06-18", lastSessionVersion)
	beforeInitialize = setOf(initializeMethod, "server/discover", "ping")
	needsConnection  = setOf(subscribeMethod, listenMethod, "resources/subscribe", "resources/unsubscribe", "logging/setLevel")
)

func setOf(names ...string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

// middleware wraps every handler of the SDK. ctx holds the session's caller.
func (s *Server) middleware(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (result sdk.Result, err error) {
		ctx, cancel := s.withShutdown(ctx)
		defer cancel()
		if lifetime := s.sessionContext(ctx); lifetime != nil {
			defer context.AfterFunc(lifetime, cancel)()
		}
		defer func() {
			if r := recover(); r != nil {
				result, err = nil, s.toSDKError(ctx, method, fmt.Errorf("%s panicked: %v", method, r))
			}
		}()
		if r, ok := request.(*sdk.CallToolRequest); ok && r.Params != nil {
			ctx := pipeline.WithHooks(ctx, sdkHooks(ctx, r, r.Params.GetProgressToken()))
			if tool := s.Pipeline.Find(ctx, r.Params.Name); tool != nil {
				return s.callTool(ctx, tool, r), nil
			}
		}
		if result, err = s.relayContent(ctx, request); result != nil || err != nil {
			return result, err
		}
		if result, err = next(ctx, method, request); err != nil {
			return nil, s.normalizeSDKError(method, err)
		}
		return s.postProcess(ctx, request, result), nil
	}
}

// sessionContext returns the lifetime of ctx's /mcp session, or nil.
func (s *Server) sessionContext(ctx context.Context) context.Context {
	sess, ok := ctx.Value(sessionKey{}).(*session)
	if !ok {
		return nil
	}
	s.sessions.mu.Lock()
	defer s.sessions.mu.Unlock()
	return sess.lifetime
}

// postProcess filters a result of the SDK for its caller, and does the follow-up work of initialize and logging/setLevel.
func (s *Server) postProcess(ctx context.Context, request sdk.Request, result sdk.Result) sdk.Result {
	switch r := result.(type) {
	case *sdk.ListToolsResult:
		s.filterTools(ctx, r)
	case *sdk.ListResourcesResult, *sdk.ListResourceTemplatesResult:
		s.filterResources(ctx, r)
		s.addUpstreamContent(ctx, request, r)
	case *sdk.ListPromptsResult:
		s.filterPrompts(ctx, r)
		s.addUpstreamContent(ctx, request, r)
	case *sdk.InitializeResult:
		if session, ok := request.GetSession().(*sdk.ServerSession); ok {
			s.bindSession(ctx, session)
		}
		if request.GetParams().GetMeta()[objectVersionKey] != nil {
			return withObjectVersion(r)
		}
	}
	if r, ok := request.(*sdk.ServerRequest[*sdk.SetLoggingLevelParams]); ok {
		s.startLogging(ctx, r.Session)
	}
	return result
}

func (s *Server) toSDKError(ctx context.Context, action string, err error) error {
	return wireError(s.Pipeline.HandleError(ctx, action, err))
}

// normalizeSDKError gives an error of the SDK's handlers a data.kind and a next step, and masks secrets in it.
func (s *Server) normalizeSDKError(method string, err error) error {
	e, ok := errors.AsType[*sdkrpc.Error](err)
	if !ok || e.Data != nil {
		return err
	}
	message := s.Pipeline.Settings.Get().Mask(err.Error())
	if family, _, _ := strings.Cut(method, "/"); strings.HasPrefix(message, "unknown ") {
		message += "; " + family + "/list names them"
	}
	return &sdkrpc.Error{Code: e.Code, Message: message, Data: errorData(int(e.Code), message)}
}

func errorData(code int, message string) json.RawMessage {
	return jsonrpc.ErrorOf(fault.New(fault.OfCode(code), "%s", message)).Data
}

func sdkHooks(ctx context.Context, r sdk.Request, token any) pipeline.Hooks {
	var h pipeline.Hooks
	if extra := r.GetExtra(); extra != nil && extra.TokenInfo != nil {
		h.Yield, _ = extra.TokenInfo.Extra[yieldKey].(func())
	}
	if session, ok := r.GetSession().(*sdk.ServerSession); ok && token != nil {
		h.Progress = autoIncrement(func(step pipeline.ProgressUpdate) {
			_ = session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ // the caller may have gone
				ProgressToken: token, Progress: step.Progress, Total: step.Total, Message: step.Message,
			})
		})
	}
	return h
}
