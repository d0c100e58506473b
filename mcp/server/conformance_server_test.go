package server

import (
	"net/http/httptest"
	"path/filepath"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"github.com/claudeflow/claude-flow/internal/audit"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// startConformanceServer serves the suite's fixtures from a Server that is wired as a daemon's is. It returns the URL of /mcp.
func startConformanceServer(t *testing.T) string {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	log := zaptest.NewLogger(t, zaptest.Level(zap.WarnLevel))
	db, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "state.db"))
	must(err)
	t.Cleanup(func() { must(db.Close()) })
	bus, err := events.NewBus(t.Context(), db, log)
	must(err)
	t.Cleanup(bus.Close)
	trail := audit.New(db, log)
	t.Cleanup(trail.Flush)

	initial := config.Default()
	initial.MCP.ToolNaming = "snake" // as the suite spells its tools
	settings := config.NewLive(initial)
	pipeline := &pipeline.Pipeline{Settings: settings, Audit: trail, Metrics: metrics.New(), Log: log}
	must(pipeline.Offer(conformanceCatalog(settings)))
	server := &Server{
		Pipeline: pipeline, Bus: bus, Version: "0.0.0-test", Ready: func() bool { return true },
		Gate: &auth.Gate{Settings: settings, OwnerToken: auth.NewToken("cf_"), Watch: bus.Watch},
	}
	must(server.Start(t.Context()))
	fixtures := sdkFixtures{server.sdk}
	fixtures.addContent()
	fixtures.addSchemas()
	fixtures.addPrompts()
	fixtures.addSessionTools()
	fixtures.addInputRequired()

	listener := httptest.NewServer(server.Handler(auth.Loopback))
	t.Cleanup(listener.Close)
	t.Cleanup(server.Close) // first, since it ends the streams that the listener would wait for
	return listener.URL + "/mcp"
}
