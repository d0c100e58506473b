package gateway

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// hosted is a server with the tool pay, which must never run twice, at /mcp and /sse.
type hosted struct {
	*httptest.Server
	mcp  *sdk.Server
	mux  *http.ServeMux
	paid atomic.Int64

	mu sync.Mutex // guards intercept
	// intercept, if set, sees each MCP request first, and reports whether it has answered it.
	intercept func(w http.ResponseWriter, r *http.Request, isCall bool) bool
}

func serveHosted(t *testing.T) *hosted {
	h := &hosted{mcp: sdk.NewServer(&sdk.Implementation{Name: "hosted", Version: "1"}, nil), mux: http.NewServeMux()}
	h.mcp.AddTool(&sdk.Tool{Name: "pay", InputSchema: testkit.JSON(`{"type":"object"}`)}, func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		h.paid.Add(1)
		header := cmp.Or(r.Extra, &sdk.RequestExtra{}).Header
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "paid " + header.Get("Authorization")}}}, nil
	})
	server := func(*http.Request) *sdk.Server { return h.mcp }
	for path, handler := range map[string]http.Handler{"/mcp": sdk.NewStreamableHTTPHandler(server, nil), "/sse": sdk.NewSSEHandler(server, nil)} {
		h.mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			h.mu.Lock()
			answered := h.intercept != nil && h.intercept(w, r, bytes.Contains(body, []byte(`"tools/call"`)))
			h.mu.Unlock()
			if !answered {
				handler.ServeHTTP(w, r)
			}
		})
	}
	h.Server = httptest.NewServer(h.mux)
	t.Cleanup(h.Close)
	return h
}

// refuseCalls answers the next calls with a status, a Retry-After and a body. It returns how many it has refused.
func (h *hosted) refuseCalls(times int64, status int, retryAfter, body string) *atomic.Int64 {
	var refused atomic.Int64
	h.mu.Lock()
	defer h.mu.Unlock()
	h.intercept = func(w http.ResponseWriter, _ *http.Request, isCall bool) bool {
		if !isCall || refused.Load() == times {
			return false
		}
		refused.Add(1)
		w.Header().Set("Retry-After", retryAfter)
		http.Error(w, body, status)
		return true
	}
	return &refused
}

// eachTransport runs a test with a gateway whose server a is a hosted one, on each transport.
func eachTransport(t *testing.T, fields string, test func(*testing.T, *hosted, *Gateway)) {
	for kind, path := range map[string]string{"http": "/mcp", "sse": "/sse"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			h := serveHosted(t)
			test(t, h, startGateway(t, map[string]string{"mcp-servers.yaml": fmt.Sprintf("servers: [{id: a, type: %s, url: %q%s}]", kind, h.URL+path, fields)}))
		})
	}
}

func pay(t *testing.T, g *Gateway) (string, error) {
	result, err := callAs(t, g, auth.Owner(), "a:pay")
	return testkit.Parse(result).Text("content.0.text"), err
}

func mustPay(t *testing.T, g *Gateway) string {
	t.Helper()
	said, err := pay(t, g)
	testkit.OK(t, err)
	testkit.Has(t, said, "paid")
	return said
}
