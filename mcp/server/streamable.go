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

// startStreamable makes the SDK's two handlers: one keeps sessions and what a broken stream needs to resume, and one serves the revisions without sessions.
func (s *Server) startStreamable() {
	server := func(*http.Request) *sdk.Server { return s.sdk }
	options := sdk.StreamableHTTPOptions{DisableLocalhostProtection: true, MaxRequestBodyBytes: 2 * jsonrpc.MaxSize} // both are checked before
	stateless := options
	options.EventStore = &streams{byKey: map[streamKey]*list.Element{}}
	stateless.Stateless, stateless.PropagateRequestCancellation = true, true
	s.stateful, s.stateless = sdk.NewStreamableHTTPHandler(server, &options), sdk.NewStreamableHTTPHandler(server, &stateless)
}

// serveStreamable serves /mcp. It answers brief calls and direct methods itself, and leaves the rest to the SDK.
func (s *Server) serveStreamable(w http.ResponseWriter, r *http.Request) {
	caller := auth.From(r.Context())
	ctx, cancel := s.Gate.While(r.Context(), caller)
	defer cancel()
	modern := r.Header.Get(versionHeader) > lastSessionVersion
	if id := r.Header.Get(sessionHeader); id != "" && !modern {
		own, release := s.resume(r, id)
		if own == nil {
			s.refuse(w, r, fault.New(fault.NotFound, "the session has ended; send initialize again"))
			return
		}
		defer release()
		if r.Method == http.MethodDelete {
			s.sessions.remove(own) // now, so that its place is free when the client hears back
			own.end()
			w.WriteHeader(http.StatusNoContent)
			return
		}
		defer context.AfterFunc(own.life, cancel)()
		ctx = auth.With(ctx, own.caller)
	}
	w, r = impatient{w}, r.WithContext(ctx)
	if r.Method != http.MethodPost {
		s.handlerFor(modern).ServeHTTP(w, r)
		return
	}
	frame, done, err := s.readBody(w, r)
	defer done()
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	messages, batch := jsonrpc.Split(frame)
	if len(frame) >= largeFrame { // inside the SDK there is no telling when a call begins to wait
		defer time.AfterFunc(writeTime, done).Stop()
	}
	switch m := messages[0]; {
	case !batch && s.isBrief(r, m):
		s.answerAlone(w, r, messages, false, http.StatusAccepted, done)
	case !batch && m.Invalid != nil:
		writeError(w, m, m.Invalid)
	case batch && slices.ContainsFunc(messages, s.isCall), s.Pipeline.Resolve(m.Method) != nil:
		s.answerAlone(w, r, messages, batch, http.StatusAccepted, done)
	case batch:
		s.handlerFor(modern).ServeHTTP(w, withBody(r, frame))
	default:
		s.servePost(w, r, m, modern || metaOf(m).Version != "")
	}
}

// isBrief reports whether a request is a call, in a session, that is answered at once. It then needs no stream to report progress on or to resume.
func (s *Server) isBrief(r *http.Request, m *jsonrpc.Message) bool {
	if revision := r.Header.Get(versionHeader); m.Invalid != nil || r.Header.Get(sessionHeader) == "" || !sessionVersions[revision] {
		return false
	}
	tool, _ := s.ownCall(m, metaOf(m))
	return tool != nil && tool.Brief && s.Pipeline.Rule(auth.From(r.Context()), tool).Level != policy.Ask
}

func (s *Server) isCall(m *jsonrpc.Message) bool {
	return m.IsRequest() || s.Pipeline.Resolve(m.Method) != nil
}

// impatient drops a client that stops reading its stream, since the SDK would hold up others' notifications for it.
type impatient struct{ http.ResponseWriter }

func (w impatient) Write(p []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(writeTime))
	return w.ResponseWriter.Write(p)
}

func (w impatient) Flush() {
	control := http.NewResponseController(w.ResponseWriter)
	_ = control.Flush() // the next write fails too
	_ = control.SetWriteDeadline(time.Time{})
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
	if m.IsRequest() {
		if err := s.Pipeline.Admit(ctx, m.Method); err != nil {
			writeError(w, m, err)
			return
		}
	}
	switch {
	case modern:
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
	own, err := s.openSession("http", auth.From(r.Context()))
	if err != nil {
		writeError(w, m, s.Pipeline.Fail(r.Context(), initializeMethod, err))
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

// bindSession joins a session of /mcp to the SDK's, once that has been initialized, and sees to its end.
func (s *Server) bindSession(ctx context.Context, peer *sdk.ServerSession) {
	own, ok := ctx.Value(sessionKey{}).(*session)
	if !ok || peer.ID() == "" {
		return
	}
	life, end := s.Gate.While(s.life, own.caller.Unexpiring())
	s.sessions.mu.Lock()
	defer s.sessions.mu.Unlock()
	own.sdk, own.life, own.end = peer, life, end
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
func (s *Server) resume(r *http.Request, id string) (own *session, release func()) {
	if own = s.sessions.find(id); own == nil {
		return nil, nil
	}
	if caller := auth.From(r.Context()); !own.caller.Same(caller) {
		s.Pipeline.Audit.Refused(caller.Name, r.Method+" /mcp", string(fault.Forbidden), "the session is another caller's")
		return nil, nil
	}
	release, ok := own.expiry.Hold()
	if !ok {
		release()
		return nil, nil
	}
	return own, release
}
