package server

import (
	"cmp"
	"math"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rs/cors"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/text"
)

// frontend is the server as it is seen through one listener.
type frontend struct {
	*Server
	listener auth.Listener
}

// Handler returns the routes for a listener.
func (s *Server) Handler(listener auth.Listener) http.Handler {
	f := frontend{s, listener}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /rpc", f.authenticated(s.serveRPC))
	mux.HandleFunc("GET /ws", f.authenticated(s.serveWebSocket))
	mux.HandleFunc("/mcp", f.authenticated(s.serveStreamable))
	mux.HandleFunc("GET /metrics", f.authenticated(s.serveMetrics))
	mux.HandleFunc("GET /rpc", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			f.authenticated(s.serveAlive)(w, r)
		} else {
			s.serveAlive(w, r)
		}
	})
	mux.HandleFunc("GET /healthz", s.serveAlive)
	mux.HandleFunc("GET /readyz", s.serveReady)
	mux.HandleFunc("GET "+metadataPath, f.serveMetadata)
	mux.HandleFunc("GET "+metadataPath+"/mcp", f.serveMetadata)
	if s.Pages != nil {
		s.Pages(mux, s.refuse)
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.refuse(w, r, fault.New(fault.NotFound, "there is no such route; use POST /rpc, /mcp, or a WebSocket at /ws"))
	})
	return f.checkHostAndOrigin(cors.New(cors.Options{
		AllowOriginFunc: f.allowsOrigin,
		AllowedMethods:  []string{http.MethodGet, http.MethodPost, http.MethodDelete},
		AllowedHeaders:  []string{"*"},
		ExposedHeaders:  []string{sessionHeader, "WWW-Authenticate", "Retry-After"},
	}).Handler(mux))
}

// checkHostAndOrigin refuses what a web page could make a browser send: a cross-origin request, or one that uses DNS rebinding.
func (f frontend) checkHostAndOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.WithContext(auth.With(r.Context(), auth.Unauthenticated(r.RemoteAddr)))
		host := &url.URL{Host: r.Host}
		origin := r.Header.Get("Origin")
		switch {
		case f.listener != auth.Exposed && !config.IsLoopback(host.Hostname()):
			f.refuse(w, r, fault.New(fault.Forbidden, "the Host %q is not this machine; call it as localhost, and have any proxy send that Host", text.FirstLine(r.Host, 80)))
		case origin != "" && !isSameOrigin(origin, r) && !f.allowsOrigin(origin):
			f.refuse(w, r, fault.New(fault.Forbidden, "the Origin %q may not call; add it to mcp.corsOrigins", text.FirstLine(origin, 80)))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isSameOrigin(origin string, r *http.Request) bool {
	u, err := url.Parse(origin)
	if err != nil || u.Scheme != scheme(r) {
		return false
	}
	name, port, _ := net.SplitHostPort(r.Host)
	return strings.EqualFold(u.Host, r.Host) || config.IsLoopback(name) && u.Port() == port &&
		slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, u.Hostname())
}

func scheme(r *http.Request) string {
	if r.TLS != nil {
		return "https"
	}
	return "http"
}

func (f frontend) allowsOrigin(origin string) bool {
	settings := f.Pipeline.Settings.Get().MCP
	return f.listener != auth.Private && settings.CORSEnabled && slices.ContainsFunc(settings.CORSOrigins, func(allowed string) bool {
		return strings.EqualFold(strings.TrimSuffix(allowed, "/"), origin) || allowed == "*" && settings.Auth.Enabled
	})
}

// authenticated runs next with the caller in the request's context, which ends when the server closes.
func (f frontend) authenticated(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		caller, err := f.Gate.Authenticate(r, f.listener)
		if fault.Is(err, fault.Unauthenticated) {
			w.Header().Set("WWW-Authenticate", f.Gate.Challenge(f.listener, f.origin(r)+metadataPath+"/mcp"))
		}
		if err != nil {
			f.refuse(w, r, err)
			return
		}
		leave, err := f.beginRequest()
		if err != nil {
			f.refuse(w, r, err)
			return
		}
		defer leave()
		ctx, cancel := f.withShutdown(auth.With(r.Context(), caller))
		defer cancel()
		next(w, r.WithContext(ctx))
	}
}

var statuses = map[fault.Kind]int{
	fault.Unauthenticated: http.StatusUnauthorized,
	fault.Forbidden:       http.StatusForbidden,
	fault.NotFound:        http.StatusNotFound,
	fault.RateLimited:     http.StatusTooManyRequests,
	fault.Unavailable:     http.StatusServiceUnavailable,
	fault.Internal:        http.StatusInternalServerError,
}

// refuse answers a request that is rejected before any of its messages is handled.
func (s *Server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	writeError(w, &jsonrpc.Message{}, s.Pipeline.HandleError(r.Context(), r.Method+" "+r.URL.Path, err))
}

func writeError(w http.ResponseWriter, request *jsonrpc.Message, err error) {
	failure := fault.From(err)
	setRetryAfter(w, failure.RetryAfter)
	writeJSON(w, cmp.Or(statuses[failure.Kind], http.StatusBadRequest), request.Reply(nil, err).Encode())
}

func setRetryAfter(w http.ResponseWriter, wait time.Duration) {
	if wait > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
	}
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if len(body) > 4<<10 { // a client that stops reading must not pin the body in memory
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(frameTimeout))
		w.Header().Set("Content-Length", strconv.Itoa(len(body)+1))
	}
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // the client may have gone
}

func (s *Server) serveAlive(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, []byte(`{"status":"ok"}`))
}

func (s *Server) serveReady(w http.ResponseWriter, r *http.Request) {
	if s.lifetime.Err() != nil || !s.Ready() {
		writeJSON(w, http.StatusServiceUnavailable, []byte(`{"status":"unavailable"}`))
		return
	}
	s.serveAlive(w, r)
}

func (s *Server) serveMetrics(w http.ResponseWriter, r *http.Request) {
	err := auth.From(r.Context()).Require("system.metrics", "/metrics")
	if err == nil && !s.Pipeline.Settings.Get().MCP.EnableMetrics {
		err = fault.New(fault.NotFound, "/metrics is off; set mcp.enableMetrics")
	}
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	s.Pipeline.Metrics.Handler().ServeHTTP(w, r)
}
