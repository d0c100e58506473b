// Package server serves the daemon's tools over MCP and plain JSON-RPC.
//
// The official SDK answers standard MCP. This package reads the messages of
// /ws (which carries stdio too) and /rpc itself, because the SDK ends a session
// at one bad line and has no direct methods. Transports only frame bytes:
// every call, however it came, goes through one pipeline.
//
// Start at Handler for the routes, and at conn.route for where a message goes.
// An sdkTransport carries a conn's messages to the SDK, and middleware wraps every request that the SDK handles.
package server

import (
	"context"
	"errors"
	"net/http"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/idle"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

const pageSize = 100 // of tools, resources or prompts

var (
	errStopping    = fault.New(fault.Unavailable, fault.Stopping)
	errInitialized = fault.New(fault.InvalidRequest, "this session is already initialized")
	errIDInUse     = fault.New(fault.InvalidRequest, "a request with this id has not been answered yet; give each its own")
)

// Server serves one daemon. Set its exported fields, then call Start.
type Server struct {
	Pipeline *pipeline.Pipeline
	// Upstreams is nil if there is no gateway.
	Upstreams Upstreams
	Gate      *auth.Authenticator
	Bus       *events.Bus
	Idle      *idle.Timer
	Version   string
	// Ready reports whether the daemon can do its work.
	Ready func() bool
	// OnRequest, if it is set, is called as each request begins.
	OnRequest func()
	// Pages adds routes that need no credentials, if it is set.
	Pages func(mux *http.ServeMux, refuse func(http.ResponseWriter, *http.Request, error))

	sdk                 *sdk.Server
	stateful, stateless *sdk.StreamableHTTPHandler
	sessions            sessionTable
	listed              []string // the names under which the SDK has our tools

	largeSlot chan struct{} // a semaphore, held while a large message is handled

	lifetime context.Context
	stop     context.CancelCauseFunc
	mu       sync.RWMutex // read-locked to add to work, and write-locked to cancel lifetime
	work     sync.WaitGroup
}

// Start readies the server for Handler.
func (s *Server) Start(ctx context.Context) error {
	since, err := s.Bus.LastSeq(ctx)
	if err != nil {
		return fault.Wrap(err, "cannot start the MCP server")
	}
	s.largeSlot = make(chan struct{}, 1)
	s.lifetime, s.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	s.sdk = sdk.NewServer(&sdk.Implementation{Name: "claude-flow", Title: "claude-flow", Version: s.Version}, &sdk.ServerOptions{
		Instructions:       s.Pipeline.Instructions,
		PageSize:           pageSize,
		CompletionHandler:  s.complete,
		SubscribeHandler:   s.subscribeResource,
		UnsubscribeHandler: func(context.Context, *sdk.UnsubscribeRequest) error { return nil },
		// What is listed depends on who asks.
		SetCacheable: func(_ context.Context, _ sdk.Request, c *sdk.Cacheable) { c.CacheScope = "private" },
	})
	s.sdk.AddReceivingMiddleware(s.middleware)
	s.addTools()
	s.addResources()
	s.addPrompts()
	s.startStreamable()
	s.work.Go(func() { s.announceRecords(since) })
	settings, changed := s.Pipeline.Settings.Get(), s.Pipeline.Settings.Changed()
	s.work.Go(func() { s.announceSettings(settings, changed) })
	return nil
}

// Close cancels waiting calls, flushes pending events to subscribers, and ends every session.
func (s *Server) Close() {
	s.mu.Lock()
	s.stop(errStopping)
	s.mu.Unlock()
	for _, open := range s.sessions.overHTTP() {
		open.sdk.Close()
	}
	s.work.Wait()
}

// beginRequest registers work that Close must wait for, and that keeps the daemon from being idle.
func (s *Server) beginRequest() (leave func(), err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	release, ok := s.Idle.Hold()
	if !ok || s.lifetime.Err() != nil {
		release()
		return nil, errStopping
	}
	if s.OnRequest != nil {
		s.OnRequest()
	}
	s.work.Add(1)
	return func() { release(); s.work.Done() }, nil
}

// withShutdown makes ctx end when the server closes.
func (s *Server) withShutdown(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(s.lifetime, func() { cancel(errStopping) })
	return ctx, func() { stop(); cancel(errors.New("the request ended")) }
}
