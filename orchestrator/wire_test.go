package orchestrator_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// These helpers speak the wire protocols by hand, so that the tests do not depend on our own client.

const hello, modernMeta = testkit.InitializeParams, testkit.ModernMeta

var request = testkit.Request

func bearer(token string) []string { return []string{"Authorization", "Bearer " + token} }

func headerOf(pairs []string) http.Header {
	header := http.Header{}
	for pair := range slices.Chunk(pairs, 2) {
		header.Set(pair[0], pair[1])
	}
	return header
}

type response struct {
	value  // the body, or the last message of a stream
	status int
	header http.Header
}

var httpClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: testkit.Timeout}

func send(t *testing.T, method, url, body string, headers ...string) *http.Response {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	testkit.OK(t, err)
	r.Header = headerOf(append([]string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream"}, headers...))
	r.Host = r.Header.Get("Host")
	answer, err := httpClient.Do(r)
	testkit.OK(t, err)
	return answer
}

func fetch(t *testing.T, method, url, body string, headers ...string) response {
	t.Helper()
	answer := send(t, method, url, body, headers...)
	defer answer.Body.Close()
	data, err := io.ReadAll(answer.Body)
	testkit.OK(t, err)
	if i := bytes.LastIndex(data, []byte("\ndata: ")); i >= 0 {
		data = data[i+len("\ndata: "):]
	}
	return response{value{Raw: bytes.TrimSpace(data)}, answer.StatusCode, answer.Header}
}

func rpc(t *testing.T, url, method, params string, headers ...string) response {
	t.Helper()
	return fetch(t, "POST", url+"/rpc", request(1, method, json.RawMessage(params)), headers...)
}

// openHTTP starts a session on /mcp, and returns the headers for its requests.
func openHTTP(t *testing.T, url string, headers ...string) []string {
	t.Helper()
	answer := fetch(t, "POST", url+"/mcp", request(0, "initialize", params(hello)), headers...)
	if answer.status != 200 {
		t.Fatalf("initialize: %d %s", answer.status, answer)
	}
	headers = append(slices.Clip(headers), "Mcp-Session-Id", answer.header.Get("Mcp-Session-Id"), "Mcp-Protocol-Version", "2025-11-25")
	fetch(t, "POST", url+"/mcp", `{"jsonrpc":"2.0","method":"notifications/initialized"}`, headers...)
	return headers
}

type socket struct {
	*websocket.Conn
	t *testing.T
	// buffered are the notifications that came while call waited for its answer.
	buffered []value
}

func tryDial(t *testing.T, url, query string, headers ...string) (*socket, int) {
	t.Helper()
	ws, answer, err := websocket.DefaultDialer.DialContext(t.Context(), "ws"+url[len("http"):]+"/ws?"+query, headerOf(headers))
	if answer == nil {
		t.Fatal(err)
	}
	answer.Body.Close()
	if err != nil {
		return nil, answer.StatusCode
	}
	t.Cleanup(func() { ws.Close() })
	return &socket{Conn: ws, t: t}, answer.StatusCode
}

func dial(t *testing.T, url, query string, headers ...string) *socket {
	t.Helper()
	s, status := tryDial(t, url, query, headers...)
	if s == nil {
		t.Fatalf("/ws answered %d", status)
	}
	return s
}

func (s *socket) initialize() *socket {
	s.t.Helper()
	testkit.Equal(s.t, s.call("initialize", hello).Text("result.protocolVersion"), "2025-11-25")
	s.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return s
}

func (s *socket) send(frame string) {
	s.t.Helper()
	testkit.OK(s.t, s.WriteMessage(websocket.TextMessage, []byte(frame)))
}

func (s *socket) read() (value, error) {
	_ = s.SetReadDeadline(time.Now().Add(testkit.Timeout))
	_, frame, err := s.ReadMessage()
	return value{Raw: frame}, err
}

func (s *socket) next() (message value) {
	s.t.Helper()
	if len(s.buffered) > 0 {
		message, s.buffered = s.buffered[0], s.buffered[1:]
		return message
	}
	message, err := s.read()
	testkit.OK(s.t, err)
	return message
}

func (s *socket) call(method, format string, args ...any) value {
	s.t.Helper()
	id := store.NewID("call")
	s.send(request(id, method, params(format, args...)))
	for {
		message, err := s.read()
		testkit.OK(s.t, err)
		if message.Text("id") == id {
			return message
		}
		s.buffered = append(s.buffered, message)
	}
}

// await returns the params of the next notification with a method.
func (s *socket) await(method string) value {
	s.t.Helper()
	for {
		if message := s.next(); message.Text("method") == method {
			return message.At("params")
		}
	}
}

// closed reads to the end of the connection, and returns how it ended.
func (s *socket) closed() error {
	for {
		if _, err := s.read(); err != nil {
			return err
		}
	}
}
