package server

import (
	"net/http/httptest"
	"testing"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
)

// startConformanceServer serves the suite's fixtures, and returns the URL of /mcp.
func startConformanceServer(t *testing.T) string {
	t.Helper()
	initial := config.Default()
	initial.MCP.ToolNaming = "snake" // as the suite spells its tools
	settings := config.NewLive(initial)
	server := startServer(t, settings, conformanceCatalog(settings))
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
