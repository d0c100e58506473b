package mcp_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp"
)

func TestAnAnswerThatIsCutOffIsToldFromAWrongPort(t *testing.T) {
	for length, want := range map[string]string{"99": "cut off, and the call may have happened", "10": "check the port"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", length)
			fmt.Fprint(w, `{"jsonrpc"`)
		}))
		defer server.Close()
		client, err := mcp.NewClient(server.URL, "")
		testkit.OK(t, err)
		defer client.Close()
		testkit.Has(t, fmt.Sprint(client.Call(t.Context(), "system/status", nil, nil)), want)
	}
}
