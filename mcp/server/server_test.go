package server

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"github.com/claudeflow/claude-flow/internal/audit"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// startServer starts a Server that is wired as a daemon's is.
func startServer(t *testing.T, settings *config.Live, catalog pipeline.Catalog) *Server {
	t.Helper()
	log := zaptest.NewLogger(t, zaptest.Level(zap.WarnLevel))
	db, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "state.db"))
	testkit.OK(t, err)
	t.Cleanup(func() { testkit.OK(t, db.Close()) })
	bus, err := events.NewBus(t.Context(), db, log)
	testkit.OK(t, err)
	t.Cleanup(bus.Close)
	trail := audit.New(db, log)
	t.Cleanup(trail.Flush)

	calls := &pipeline.Pipeline{Settings: settings, Audit: trail, Metrics: metrics.New(), Log: log}
	testkit.OK(t, calls.SetCatalog(catalog))
	server := &Server{
		Pipeline: calls, Bus: bus, Version: "0.0.0-test", Ready: func() bool { return true },
		Gate: &auth.Authenticator{Settings: settings, OwnerToken: auth.NewToken("cf_"), Watch: bus.Watch},
	}
	testkit.OK(t, server.Start(t.Context()))
	t.Cleanup(server.Close)
	return server
}

type words struct {
	Text string `json:"text"`
}

// startEcho serves one tool, test/echo, and returns the routes of a loopback listener.
func startEcho(t *testing.T, change func(*config.Config)) (*Server, http.Handler) {
	t.Helper()
	settings := config.Default()
	change(settings)
	echo := pipeline.Define(pipeline.Tool{Name: "test/echo", Description: "d", Permission: "system.read", Effect: pipeline.Reads, Example: `{"text":"a"}`},
		func(_ context.Context, in words) (words, error) { return in, nil })
	server := startServer(t, config.NewLive(settings), pipeline.Catalog{Tools: []*pipeline.Tool{echo}})
	return server, server.Handler(auth.Loopback)
}

func defaults(*config.Config) {}

// serve passes a request to the routes, with no network between. headers are names and values in turn.
func serve(routes http.Handler, method, path, body string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, "http://localhost:3000"+path, strings.NewReader(body))
	r.RemoteAddr = "127.0.0.1:50000"
	for pair := range slices.Chunk(append([]string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream"}, headers...), 2) {
		r.Header.Set(pair[0], pair[1])
	}
	r.Host = cmp.Or(r.Header.Get("Host"), r.Host)
	w := httptest.NewRecorder()
	routes.ServeHTTP(w, r)
	return w
}

func request(method, params string) string { return testkit.Request(1, method, testkit.JSON(params)) }

// openHTTPSession returns the headers for the requests of a new session on /mcp.
func openHTTPSession(t *testing.T, routes http.Handler) []string {
	t.Helper()
	w := serve(routes, "POST", "/mcp", request("initialize", testkit.InitializeParams))
	testkit.Equal(t, w.Code, http.StatusOK)
	return []string{sessionHeader, w.Header().Get(sessionHeader), versionHeader, lastSessionVersion}
}

func TestOnlyThisMachinesHostAndAllowedOriginsAreServed(t *testing.T) {
	_, routes := startEcho(t, func(c *config.Config) {
		c.MCP.CORSEnabled, c.MCP.CORSOrigins = true, []string{"http://app.test/", "*"} // "*" counts only with authentication
	})
	for header, want := range map[[2]string]int{
		{"Host", "127.0.0.1:3000"}:           200,
		{"Host", "other.test:3000"}:          403,
		{"Origin", "http://127.0.0.1:3000"}:  200,
		{"Origin", "http://app.test"}:        200,
		{"Origin", "http://localhost:3001"}:  403,
		{"Origin", "https://localhost:3000"}: 403,
		{"Origin", "http://other.test"}:      403,
	} {
		if got := serve(routes, "GET", "/healthz", "", header[:]...).Code; got != want {
			t.Errorf("%v: got %d, want %d", header, got, want)
		}
	}
}

func TestARequestOnTheWrongRouteIsToldWhereToGo(t *testing.T) {
	_, routes := startEcho(t, defaults)
	for _, c := range []struct{ method, path, body, want string }{
		{"GET", "/nowhere", "", "there is no such route"},
		{"GET", "/ws", "", "needs a WebSocket client"},
		{"POST", "/rpc", request(subscribeMethod, `{}`), "needs a session"},
		{"POST", "/rpc", request("no/such", `{}`), "tools/list names the tools"},
		{"POST", "/mcp", request("tools/list", `{}`), "send initialize first"},
	} {
		testkit.Has(t, serve(routes, c.method, c.path, c.body).Body.String(), c.want)
	}
}

func TestTheFastPathAnswersAsTheSDKDoes(t *testing.T) {
	_, routes := startEcho(t, defaults)
	for _, meta := range []string{"", "," + testkit.ModernMeta} { // a request that names its revision goes through the SDK
		call := func(arguments string) testkit.Value {
			body := request("tools/call", `{"name":"testEcho","arguments":`+arguments+meta+`}`)
			return testkit.Parse(serve(routes, "POST", "/rpc", body).Body.Bytes()).At("result")
		}
		result := call(`{"text":"a \"b\""}`)
		testkit.Equal(t, result.Text("structuredContent.text"), `a "b"`)
		testkit.Equal(t, testkit.Parse(result.Text("content.0.text")).Text("text"), `a "b"`)
		result = call(`{}`)
		testkit.Equal(t, result.Text("isError")+" "+result.Text("_meta."+errorKey+".data.kind"), "true invalid")
		testkit.Has(t, result.Text("content.0.text"), `Example: {"text":"a"}`)
	}
}

func TestARefusalForRateSaysWhenToComeBack(t *testing.T) {
	_, routes := startEcho(t, func(c *config.Config) { c.MCP.LoadBalancer.MaxRequestsPerSecond = 1 })
	for path, headers := range map[string][]string{"/rpc": nil, "/mcp": openHTTPSession(t, routes)} {
		var w *httptest.ResponseRecorder
		testkit.Eventually(t, "a request is refused", func() bool {
			w = serve(routes, "POST", path, request("ping", `{}`), headers...)
			return w.Code == http.StatusTooManyRequests
		})
		testkit.Equal(t, w.Header().Get("Retry-After")+" "+testkit.Parse(w.Body.Bytes()).Text("error.code"), "1 -32000")
	}
}

func TestASessionIsInitializedOnceAndEndsWithDelete(t *testing.T) {
	server, routes := startEcho(t, defaults)
	session := openHTTPSession(t, routes)
	testkit.Equal(t, len(server.Sessions()), 1)
	testkit.Has(t, serve(routes, "POST", "/mcp", request("initialize", testkit.InitializeParams), session...).Body.String(), "already initialized")
	testkit.Equal(t, serve(routes, "DELETE", "/mcp", "", session...).Code, http.StatusNoContent)
	testkit.Equal(t, server.Sessions(), []Session{})
	testkit.Equal(t, serve(routes, "POST", "/mcp", request("ping", `{}`), session...).Code, http.StatusNotFound)
}

func TestAClosedServerIsAliveButNotReady(t *testing.T) {
	server, routes := startEcho(t, defaults)
	server.Close()
	testkit.Equal(t, serve(routes, "GET", "/healthz", "").Code, http.StatusOK)
	testkit.Equal(t, serve(routes, "GET", "/readyz", "").Code, http.StatusServiceUnavailable)
	testkit.Equal(t, serve(routes, "POST", "/rpc", request("ping", `{}`)).Code, http.StatusServiceUnavailable)
}

func TestAURINamesOneResource(t *testing.T) {
	server := &Server{Pipeline: &pipeline.Pipeline{}}
	server.Pipeline.Resources = []pipeline.Resource{{Name: "list", URI: "x://tasks"}, {Name: "task", URI: "x://tasks/{id}"}, {Name: "log", URI: "x://tasks/{id}/log"}}
	for uri, want := range map[string]string{"x://tasks": "list ", "x://tasks/7": "task 7", "x://tasks/7/log": "log 7", "x://tasks/": "", "x://tasks7": "", "x://tasks/7/8": ""} {
		got := ""
		if resource, id := server.findResource(uri); resource != nil {
			got = resource.Name + " " + id
		}
		testkit.Equal(t, got, want)
	}
}
