package otlp_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/claudeflow/claude-flow/internal/otlp"
	"github.com/claudeflow/claude-flow/internal/otlp/otlptest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT="

func TestTheVariablesSayWhereTracesGo(t *testing.T) {
	for variables, want := range map[string]string{
		"":                                 "",
		endpoint:                           "",
		endpoint + "http://a:4318":         "http://a:4318/v1/traces",
		endpoint + "https://a/otlp/?key=1": "https://a/otlp/v1/traces?key=1",
		endpoint + "http://a OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://b/own": "http://b/own",
		endpoint + "http://a OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf":       "http://a/v1/traces",
		endpoint + "http://a OTEL_SDK_DISABLED=TRUE":                          "",
		endpoint + "http://a OTEL_TRACES_EXPORTER=none":                       "",
	} {
		config, err := otlp.ConfigFromEnv(strings.Fields(variables), nil)
		testkit.OK(t, err)
		if (config == nil) != (want == "") || config != nil && config.URL != want {
			t.Errorf("%s: got %v, want %q", variables, config, want)
		}
	}
}

func TestAMistakeNamesItsVariableAndNotItsValue(t *testing.T) {
	for _, variable := range []string{
		endpoint + "hunter2:4318", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=ftp://hunter2", "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_EXPORTER_OTLP_TIMEOUT=10s",
		"OTEL_EXPORTER_OTLP_HEADERS=hunter2", "OTEL_EXPORTER_OTLP_HEADERS=key=hunter2%0D%0AHost:b", "OTEL_RESOURCE_ATTRIBUTES=a=hunter2%",
	} {
		_, err := otlp.ConfigFromEnv([]string{endpoint + "http://a", variable}, nil)
		name, _, _ := strings.Cut(variable, "=")
		testkit.Fails(t, err, name)
		testkit.Lacks(t, err.Error(), "hunter2")
	}
}

func newExporter(t *testing.T, environ ...string) (*otlp.Exporter, *observer.ObservedLogs) {
	t.Helper()
	config, err := otlp.ConfigFromEnv(environ, map[string]string{"service.name": "default", "service.version": "1"})
	testkit.OK(t, err)
	core, logs := observer.New(zap.WarnLevel)
	return otlp.NewExporter(*config, zap.New(core)), logs
}

var span = otlp.Span{
	TraceID: [16]byte{1}, ID: [8]byte{2}, ParentID: [8]byte{3}, Name: "a \"span\"", Start: time.Unix(1e9, 1).UTC(), End: time.Unix(1e9, 2).UTC(), Failed: true,
	Attributes: []otlp.Attribute{otlp.String("s", ""), otlp.Int("i", 1<<60+1), otlp.Float("f", 0.5), otlp.Bool("b", false)},
}

func TestASpanArrivesWholeOnceTheCollectorIsBack(t *testing.T) {
	t.Parallel()
	collector := otlptest.New(t, http.StatusServiceUnavailable)
	exporter, logs := newExporter(t, endpoint+collector.URL, "OTEL_EXPORTER_OTLP_HEADERS=authorization=Basic%20YQ+==, x-team = a",
		"OTEL_SERVICE_NAME=night", "OTEL_RESOURCE_ATTRIBUTES=service.name=outranked,team=a%2Cb")
	defer exporter.Close()
	exporter.Export(span)
	got := collector.Await("it", func(otlptest.Span) bool { return true })
	testkit.Equal(t, otlp.Span{
		TraceID: got.TraceID(), ID: got.SpanID(), ParentID: got.ParentSpanID(), Name: got.Name(), Start: got.StartTimestamp().AsTime(), End: got.EndTimestamp().AsTime(),
		Failed: got.Status().Code().String() == "Error", Attributes: span.Attributes,
	}, span)
	testkit.Equal(t, got.Attributes().AsRaw(), map[string]any{"s": "", "i": int64(1<<60 + 1), "f": 0.5, "b": false})
	testkit.Equal(t, got.Resource, map[string]any{"service.name": "night", "service.version": "1", "team": "a,b"})
	testkit.Equal(t, got.Header.Get("Authorization")+" "+got.Header.Get("X-Team"), "Basic YQ+== a")
	testkit.Equal(t, logs.Len(), 1)
}

func TestClosingSendsWhatIsQueued(t *testing.T) {
	collector := otlptest.New(t)
	exporter, _ := newExporter(t, endpoint+collector.URL)
	exporter.Export(slices.Repeat([]otlp.Span{span}, 1200)...)
	exporter.Close()
	testkit.Equal(t, len(collector.Spans()), 1200)
}

func TestTheHeadersFollowNoRedirect(t *testing.T) {
	other := otlptest.New(t)
	server := httptest.NewServer(http.RedirectHandler(other.URL+"/v1/traces", http.StatusTemporaryRedirect))
	defer server.Close()
	exporter, logs := newExporter(t, endpoint+server.URL)
	exporter.Export(span)
	exporter.Close()
	testkit.Equal(t, len(other.Spans()), 0)
	testkit.Equal(t, logs.All()[0].ContextMap()["error"], any("it answered 307 Temporary Redirect"))
}

func TestACollectorThatNeverAnswersBlocksNothing(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.OK(t, err)
	defer silent.Close()
	exporter, logs := newExporter(t, endpoint+"http://"+silent.Addr().String()+"?key=hunter2", "OTEL_EXPORTER_OTLP_TIMEOUT=0")
	exporter.Export(slices.Repeat([]otlp.Span{span}, 20_000)...)
	exporter.Close()
	testkit.Equal(t, logs.All()[0].ContextMap()["error"], any("context canceled"))
	testkit.Equal(t, logs.All()[1].ContextMap()["spans"], any(int64(20_000)))
}
