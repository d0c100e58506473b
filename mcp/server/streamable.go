package server

import (
	"bytes"
	"container/list"
	"context"
	"io"
	"net/http"
	"slices"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/idle"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/policy"
)

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
)

// startStreamable creates the SDK's handlers: one with sessions and resumable streams, and one for the revisions without sessions.
func (s *Server) startStreamable() {
	server := func(*http.Request) *sdk.Server { return s.sdk }
	options := sdk.StreamableHTTPOptions{DisableLocalhostProtection: true, MaxRequestBodyBytes: 2 * jsonrpc.MaxSize} // both are checked earlier
	stateless := options
	options.EventStore = &eventStore{byKey: map[streamKey]*list.Element{}}
	stateless.Stateless, stateless.PropagateRequestCancellation = true, true
	s.stateful, s.stateless = sdk.NewStreamableHTTPHandler(server, &options), sdk.NewStreamableHTTPHandler(server, &stateless)
}

// serveStreamable serves /mcp. It answers fast calls and direct methods itself, and leaves the rest to the SDK.
func (s *Server) serveStreamable(w http.ResponseWriter, r *http.Request) {
	caller := auth.From(r.Context())
	ctx, cancel := s.Gate.WhileValid(r.Context(), caller)
	defer cancel()
	sessionless := r.Header.Get(versionHeader) > lastSessionVersion
	if id := r.Header.Get(sessionHeader); id != "" && !sessionless {
		sess, release := s.acquireSession(r, id)
		if sess == nil {
			s.refuse(w, r, fault.New(fault.NotFound, "the session has ended; send initialize again"))
			return
		}
		defer release()
		if r.Method == http.MethodDelete {
			s.sessions.remove(sess) // at once, so that its slot is free when the client gets the response
			sess.end()
			w.WriteHeader(http.StatusNoContent)
			return
		}
		defer context.AfterFunc(sess.lifetime, cancel)()
		ctx = auth.With(ctx, sess.caller)
	}
	w = deadlineWriter{w}
	r = r.WithContext(ctx)
	if r.Method != http.MethodPost {
		s.handlerFor(sessionless).ServeHTTP(w, r)
		return
	}
	frame, done, err := s.readBody(w, r)
	defer done()
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	messages, batch := jsonrpc.Split(frame)
	if len(frame) >= largeFrame { // the SDK does not say when a call begins to wait, so a timer frees the large-message slot
		defer time.AfterFunc(writeTimeout, done).Stop()
	}
	switch m := messages[0]; {
	case !batch && m.Invalid != nil:
		writeError(w, m, m.Invalid)
	case !batch && s.isFastCall(r, m), batch && slices.ContainsFunc(messages, s.isCall), s.Pipeline.Resolve(m.Method) != nil:
		s.serveSessionless(w, r, messages, batch, http.StatusAccepted, done)
	case batch:
		s.handlerFor(sessionless).ServeHTTP(w, withBody(r, frame))
	default:
		s.servePost(w, r, m, sessionless || parseMeta(m).Version != "")
	}
}

// isFastCall reports whether a request is a call, in a session, that is answered at once, and so needs no event stream.
func (s *Server) isFastCall(r *http.Request, m *jsonrpc.Message) bool {
	if r.Header.Get(sessionHeader) == "" || !sessionVersions[r.Header.Get(versionHeader)] {
		return false
	}
	tool, _ := s.fastPathTool(m, parseMeta(m))
	return tool != nil && tool.Fast && s.Pipeline.Rule(auth.From(r.Context()), tool).Level != policy.Ask
}

func (s *Server) isCall(m *jsonrpc.Message) bool {
	return m.IsRequest() || s.Pipeline.Resolve(m.Method) != nil
}

// deadlineWriter drops a client that stops reading its stream, since the SDK would otherwise delay other clients' notifications.
type deadlineWriter struct{ http.ResponseWriter }

func (w deadlineWriter) Write(p []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(writeTimeout))
	return w.ResponseWriter.Write(p)
}

func (w deadlineWriter) Flush() {
	control := http.NewResponseController(w.ResponseWriter)
	_ = control.Flush() // the next write fails too
	_ = control.SetWriteDeadline(time.Time{})
}

func (s *Server) handlerFor(sessionless bool) http.Handler {
	if sessionless {
		return s.stateless
	}
	return s.stateful
}

func withBody(r *http.Request, body []byte) *http.Request {
	r.Body = io.NopCloser(bytes.NewReader(body))
	return r
}

func (s *Server) servePost(w http.ResponseWriter, r *http.Request, m *jsonrpc.Message, sessionless bool) {
	ctx := r.Context()
	m.Params = withStringVersion(m)
	inSession := r.Header.Get(sessionHeader) != ""
	if m.IsRequest() {
		if err := s.Pipeline.Admit(ctx, m.Method); err != nil {
			writeError(w, m, err)
			return
		}
	}
	switch {
	case sessionless:
		s.stateless.ServeHTTP(w, withBody(r, m.Encode()))
	case m.IsRequest() && !standardMethods[m.Method]:
		writeJSON(w, http.StatusOK, m.Reply(nil, s.unknownMethod(ctx, m.Method)).Encode())
	case inSession && m.Method == initializeMethod:
		writeError(w, m, errInitialized)
	case inSession:
		s.stateful.ServeHTTP(w, withBody(r, m.Encode()))
	case m.Method != initializeMethod:
		writeError(w, m, fault.New(fault.NotInitialized, "send initialize first and then its %s header, or use POST /rpc, which needs neither", sessionHeader))
	default:
		s.serveInitialize(w, r, m)
	}
}

func (s *Server) serveInitialize(w http.ResponseWriter, r *http.Request, m *jsonrpc.Message) {
	sess, err := s.openSession("http", auth.From(r.Context()))
	if err != nil {
		writeError(w, m, s.Pipeline.HandleError(r.Context(), initializeMethod, err))
		return
	}
	// The SDK keeps this context's values for every later request of the session.
	ctx := context.WithValue(auth.With(r.Context(), sess.caller), sessionKey{}, sess)
	s.stateful.ServeHTTP(w, withBody(r.WithContext(ctx), m.Encode()))
	s.sessions.mu.Lock()
	defer s.sessions.mu.Unlock()
	if sess.sdk == nil {
		delete(s.sessions.open, sess)
	}
}

// bindSession ties a session of /mcp to the SDK's initialized session, so that ending either ends both.
func (s *Server) bindSession(ctx context.Context, peer *sdk.ServerSession) {
	sess, ok := ctx.Value(sessionKey{}).(*session)
	if !ok || peer.ID() == "" {
		return
	}
	lifetime, end := s.Gate.WhileValid(s.lifetime, sess.caller.WithoutExpiry())
	s.sessions.mu.Lock()
	defer s.sessions.mu.Unlock()
	sess.sdk = peer
	sess.lifetime, sess.end = lifetime, end
	sess.expiry = idle.New(func() time.Duration { return s.Pipeline.Settings.Get().MCP.SessionTimeout.Std() }, end)
	s.sessions.open[sess] = true
	s.sessions.byHTTP[peer.ID()] = sess
	context.AfterFunc(lifetime, func() {
		s.sessions.remove(sess)
		sess.expiry.Stop()
		peer.Close()
	})
	go func() {
		defer end()
		_ = peer.Wait()
	}()
}

// acquireSession returns the caller's own session with an MCP-Session-Id, or nil. It cannot expire until release is called.
func (s *Server) acquireSession(r *http.Request, id string) (sess *session, release func()) {
	if sess = s.sessions.find(id); sess == nil {
		return nil, nil
	}
	if caller := auth.From(r.Context()); !sess.caller.Same(caller) {
		s.Pipeline.Audit.RecordRefusal(caller.Name, r.Method+" /mcp", string(fault.Forbidden), "the session is another caller's")
		return nil, nil
	}
	release, ok := sess.expiry.Hold()
	if !ok {
		release()
		return nil, nil
	}
	return sess, release
}
