// Package otlptest is a collector for tests. It decodes what it is sent with the code of OpenTelemetry's own collector.
package otlptest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// Collector takes traces at URL + "/v1/traces".
type Collector struct {
	URL string

	t        testing.TB
	mu       sync.Mutex // guards the fields below
	statuses []int
	spans    []Span
	bodies   string
}

// Span is a span, with what was sent along with it.
type Span struct {
	ptrace.Span
	Resource map[string]any
	Header   http.Header
}

// Text returns an attribute as text, or "".
func (s Span) Text(key string) string {
	if value, ok := s.Attributes().Get(key); ok {
		return value.AsString()
	}
	return ""
}

// New starts a collector, which refuses its first requests with the given statuses.
func New(t testing.TB, statuses ...int) *Collector {
	c, mux := &Collector{t: t, statuses: statuses}, http.NewServeMux()
	mux.HandleFunc("POST /v1/traces", c.receive)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	c.URL = server.URL
	return c
}

func (c *Collector) receive(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil { // its sender was killed
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.statuses) > 0 {
		w.WriteHeader(c.statuses[0])
		c.statuses = c.statuses[1:]
		return
	}
	traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(body)
	if err != nil || r.Header.Get("Content-Type") != "application/json" {
		c.t.Errorf("the collector cannot read %s as %s: %v", body, r.Header.Get("Content-Type"), err)
		return
	}
	c.bodies += string(body)
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				c.spans = append(c.spans, Span{span, resource.Resource().Attributes().AsRaw(), r.Header})
			}
		}
	}
}

// Spans returns those that have arrived, in that order.
func (c *Collector) Spans() []Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.spans)
}

// Bodies returns all that has arrived, as it was sent.
func (c *Collector) Bodies() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bodies
}

// Await returns the first span that matches, once there is one.
func (c *Collector) Await(what string, matches func(Span) bool) Span {
	c.t.Helper()
	testkit.Eventually(c.t, "the collector has "+what, func() bool { return slices.ContainsFunc(c.Spans(), matches) })
	spans := c.Spans()
	return spans[slices.IndexFunc(spans, matches)]
}
