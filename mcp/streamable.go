package mcp

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/idle"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
)

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
)

// startStreamable makes the SDK's two handlers: one keeps sessions and what a broken stream needs to resume, and one serves the revisions without sessions.
func (s *Server) startStreamable() {
	server := func(*http.Request) *sdk.Server { return s.sdk }
	options := sdk.StreamableHTTPOptions{DisableLocalhostProtection: true, MaxRequestBodyBytes: 2 * jsonrpc.MaxSize} // both are checked before
	stateless := options
	options.EventStore = sdk.NewMemoryEventStore(nil)
	stateless.Stateless, stateless.PropagateRequestCancellation = true, true
	s.stateful, s.stateless = sdk.NewStreamableHTTPHandler(server, &options), sdk.NewStreamableHTTPHandler(server, &stateless)
}

func (s *Server) serveStreamable(w http.ResponseWriter, r *http.Request) {
	caller := auth.From(r.Context())
	ctx, cancel := s.Gate.While(r.Context(), caller)
	defer cancel()
	modern := r.Header.Get(versionHeader) > lastSessionVersion
	if id := r.Header.Get(sessionHeader); id != "" && !modern {
		own, release := s.resume(id, caller)
		if own == nil {
			s.refuse(w, r, fault.New(fault.NotFound, "the session has ended; send initialize again"))
			return
		}
		defer release()
		if r.Method == http.MethodDelete {
			s.sessions.remove(own) // now, so that its place is free when the client hears back
		}
		ctx = auth.With(ctx, own.caller)
	}
	r = r.WithContext(ctx)
	if r.Method != http.MethodPost {
		s.handlerFor(modern).ServeHTTP(w, r)
		return
	}
	frame, err := readFrame(w, r)
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	messages, batch := jsonrpc.Split(frame)
	for _, m := range messages {
		err := m.Invalid
		if err == nil && m.IsRequest() {
			err = s.Pipeline.Admit(ctx, m.Method)
		}
		if err != nil {
			writeError(w, m, err)
			return
		}
	}
	if batch {
		s.handlerFor(modern).ServeHTTP(w, withBody(r, frame))
	} else {
		s.servePost(w, r, messages[0], modern || metaOf(messages[0]).Version != "")
	}
}

func (s *Server) handlerFor(modern bool) http.Handler {
	if modern {
		return s.stateless
	}
	return s.stateful
}

func withBody(r *http.Request, body []byte) *http.Request {
	r.Body = io.NopCloser(bytes.NewReader(body))
	return r
}

func (s *Server) servePost(w http.ResponseWriter, r *http.Request, m *jsonrpc.Message, modern bool) {
	ctx := r.Context()
	m.Params = plainVersion(m)
	inSession := r.Header.Get(sessionHeader) != ""
	switch tool := s.Pipeline.Resolve(m.Method); {
	case tool != nil && m.IsRequest():
		writeJSON(w, http.StatusOK, m.Reply(s.Pipeline.Call(ctx, tool, m.Params)).Encode())
	case modern:
		s.stateless.ServeHTTP(w, withBody(r, m.Encode()))
	case m.IsRequest() && !standardMethods[m.Method]:
		writeJSON(w, http.StatusOK, m.Reply(nil, s.unknownMethod(ctx, m.Method)).Encode())
	case inSession:
		s.stateful.ServeHTTP(w, withBody(r, m.Encode()))
	case m.Method != initializeMethod:
		writeError(w, m, fault.New(fault.NotInitialized, "send initialize first and then its %s header, or use POST /rpc, which needs neither", sessionHeader))
	default:
		s.serveInitialize(w, r, m)
	}
}

func (s *Server) serveInitialize(w http.ResponseWriter, r *http.Request, m *jsonrpc.Message) {
	own, err := s.openSession("http", auth.From(r.Context()))
	if err != nil {
		writeError(w, m, err)
		return
	}
	// The SDK keeps this context's values for every later request of the session.
	ctx := context.WithValue(auth.With(r.Context(), own.caller), sessionKey{}, own)
	s.stateful.ServeHTTP(w, withBody(r.WithContext(ctx), m.Encode()))
	s.sessions.mu.Lock()
	defer s.sessions.mu.Unlock()
	if own.sdk == nil {
		delete(s.sessions.open, own)
	}
}

// attach joins a session of /mcp to the SDK's, once that has been initialized, and sees to its end.
func (s *Server) attach(ctx context.Context, peer *sdk.ServerSession) {
	own, ok := ctx.Value(sessionKey{}).(*session)
	if !ok || peer.ID() == "" {
		return
	}
	life, end := context.WithCancel(s.life)
	if own.caller.TaskID != "" { // an attempt's session goes with its token, since a killed agent cannot close it
		var cancel context.CancelFunc
		life, cancel = s.Gate.While(life, own.caller)
		context.AfterFunc(life, cancel)
	}
	s.sessions.mu.Lock()
	defer s.sessions.mu.Unlock()
	own.sdk = peer
	own.expiry = idle.New(func() time.Duration { return s.Pipeline.Settings.Get().MCP.SessionTimeout.Std() }, end)
	s.sessions.open[own], s.sessions.byHTTP[peer.ID()] = true, own
	context.AfterFunc(life, func() {
		s.sessions.remove(own)
		own.expiry.Stop()
		peer.Close()
	})
	go func() {
		defer end()
		_ = peer.Wait()
	}()
}

// resume returns the session with an MCP-Session-Id, and keeps it from expiring. To any caller but its own there is none.
func (s *Server) resume(id string, caller *auth.Caller) (own *session, release func()) {
	if own = s.sessions.find(id); own == nil || !own.caller.Same(caller) {
		return nil, nil
	}
	release, ok := own.expiry.Hold()
	if !ok {
		release()
		return nil, nil
	}
	return own, release
}
