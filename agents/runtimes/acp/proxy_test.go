package acp_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/agents/runtimes/runtimetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/internal/text"
)

// useProxy gives a rig's CLI an HTTP proxy and no NO_PROXY, and returns all that the proxy is sent. The proxy reaches only the model.
// The daemon gets another name than 127.0.0.1, as it has for a worker.
func useProxy(t *testing.T, r *runtimetest.Rig) *text.Buffer {
	model, err := url.Parse(r.Settings.Env["GOOGLE_GEMINI_BASE_URL"] + r.Settings.Env["npm_config_registry"]) // each CLI has one of them
	testkit.OK(t, err)
	seen := text.NewBuffer(8 << 20)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		dump, _ := httputil.DumpRequest(request, request.Method != http.MethodConnect)
		_, _ = seen.Write(dump)
		switch {
		case request.Host != model.Host:
			w.WriteHeader(http.StatusForbidden)
		case request.Method == http.MethodConnect:
			tunnel(w, model.Host, seen)
		default:
			httputil.NewSingleHostReverseProxy(model).ServeHTTP(w, request)
		}
	}))
	t.Cleanup(proxy.Close)
	r.Job.URL = strings.Replace(r.Job.URL, "127.0.0.1", "localhost", 1)
	r.Job.Env = append(r.Job.Env, "HTTP_PROXY="+proxy.URL, "http_proxy="+proxy.URL, "NO_PROXY=", "no_proxy=")
	return seen
}

func tunnel(w http.ResponseWriter, address string, seen io.Writer) {
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(client, server) }()
	_, _ = io.Copy(io.MultiWriter(server, seen), buffered)
}
