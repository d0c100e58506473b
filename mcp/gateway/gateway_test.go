package gateway

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/audit"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// newGateway returns a Gateway, not yet loaded, for a project with the given files in .claude-flow.
func newGateway(t *testing.T, files map[string]string) *Gateway {
	p, err := project.Find(t.Context(), t.TempDir(), t.TempDir())
	testkit.OK(t, err)
	settings := config.NewLive(config.Default())
	g := &Gateway{Project: p, Settings: settings, Log: zap.NewNop(), Pipeline: &pipeline.Pipeline{Settings: settings, Metrics: metrics.New(), Log: zap.NewNop()}}
	testkit.OK(t, g.Pipeline.SetCatalog(pipeline.Catalog{}))
	for name, content := range files {
		testkit.Write(t, g.folder(), name, content)
	}
	return g
}

func startGateway(t *testing.T, files map[string]string) *Gateway {
	return start(t, newGateway(t, files))
}

func start(t *testing.T, g *Gateway) *Gateway {
	g.Environ = []string{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir()}
	g.Pipeline.Audit = audit.New(storetest.SQLite(t), zap.NewNop())
	t.Cleanup(g.Pipeline.Audit.Flush)
	testkit.OK(t, g.Load())
	g.Start(t.Context())
	t.Cleanup(g.Close)
	return g
}

// serveEcho serves an MCP server with the one tool echo, and returns its URL.
func serveEcho(t *testing.T) string {
	remote := sdk.NewServer(&sdk.Implementation{Name: "remote", Version: "1"}, nil)
	tool := &sdk.Tool{Name: "echo", InputSchema: testkit.JSON(`{"type":"object"}`), Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}}
	remote.AddTool(tool, func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{StructuredContent: r.Params.Arguments}, nil
	})
	web := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return remote }, nil))
	t.Cleanup(web.Close)
	return web.URL
}

func TestAReloadRestartsOnlyTheServersThatChanged(t *testing.T) {
	url := serveEcho(t)
	servers := func(prefix string) string {
		return fmt.Sprintf("servers: [{id: kept, url: %q}, {id: changed, url: %[1]q, tool_prefix: %s}]", url, prefix)
	}
	g := startGateway(t, map[string]string{"mcp-servers.yaml": servers("old")})
	ctx := auth.With(t.Context(), auth.Owner())
	callEach := func(names ...string) {
		for _, name := range names {
			result, err := g.Pipeline.Call(ctx, g.Pipeline.Find(ctx, name), testkit.JSON(`{"n":1}`))
			testkit.OK(t, err)
			testkit.Equal(t, testkit.Parse(result).Text("structuredContent"), `{"n":1}`)
		}
	}
	callEach("kept:echo", "old-echo")
	testkit.Write(t, g.folder(), "mcp-servers.yaml", servers("new"))
	g.Reload(false)
	callEach("kept:echo", "new-echo")
	testkit.Equal(t, g.Pipeline.Resolve("old-echo"), nil)
	testkit.Equal(t, []int64{g.States()[0].Calls, g.States()[1].Calls}, []int64{2, 1})
}

func TestARedirectToAnotherServerIsNotFollowed(t *testing.T) {
	redirecting := httptest.NewServer(http.RedirectHandler(serveEcho(t), http.StatusTemporaryRedirect))
	t.Cleanup(redirecting.Close)
	g := startGateway(t, map[string]string{"mcp-servers.yaml": fmt.Sprintf("servers: [{id: a, url: %q, max_retries: 0}]", redirecting.URL)})
	status := g.Statuses(t.Context())[0]
	testkit.Equal(t, status.State, failed)
	testkit.Has(t, status.Problem, "it redirects to")
	testkit.Fails(t, g.Pipeline.Find(t.Context(), "a:echo").Refusal(), "the server a is not connected")
}

func TestABrokenFileKeepsItsLastGoodVersion(t *testing.T) {
	g := startGateway(t, map[string]string{"custom-tools.json": `{"tools":[{"id":"sum","handler":"math::sum"}]}`})
	testkit.Write(t, g.folder(), "custom-tools.json", `{"tools":`)
	g.Reload(false)
	testkit.Has(t, fmt.Sprint(g.BrokenFiles()), "custom-tools.json is not in force")
	testkit.Equal(t, g.Pipeline.Resolve("sum") != nil, true)

	testkit.OK(t, os.Remove(filepath.Join(g.folder(), "custom-tools.json")))
	g.Reload(false)
	testkit.Equal(t, g.BrokenFiles(), nil)
	testkit.Equal(t, g.Pipeline.Resolve("sum"), nil)
}

func TestOnlyABrokenPolicyStopsTheFirstLoad(t *testing.T) {
	testkit.OK(t, newGateway(t, map[string]string{"mcp-servers.yaml": "other: 1"}).Load())
	testkit.Fails(t, newGateway(t, map[string]string{"permissions.yaml": "", "permissions.json": ""}).Load(), "keep one")
}

func TestAServerThatWasNotStartedIsCheckedForItsProgram(t *testing.T) {
	g := newGateway(t, map[string]string{"mcp-servers.yaml": "servers: [{id: a, command: sh}, {id: b, command: no-such-program}]"})
	g.LoadWithoutStarting()
	testkit.Equal(t, g.Statuses(t.Context()), []Status{{ID: "a"}, {ID: "b", Problem: `its program "no-such-program" is not on PATH`}})
}

func TestAnUnreadableLogIsReportedOnce(t *testing.T) {
	g := newGateway(t, nil)
	g.upstreams = []*upstream{{serverConfig: serverConfig{ID: "a"}}}
	log := g.logs().Writer("a", 1)
	fmt.Fprintln(log, "started")
	testkit.OK(t, log.Close())
	segments, _ := filepath.Glob(filepath.Join(string(g.logs()), "a", "1", "*"))
	testkit.OK(t, os.Remove(segments[0]))
	testkit.Write(t, segments[0], "file", "makes the segment a folder")

	_, err := g.Tail("a", 10)
	testkit.Fails(t, err, "is a directory")
	testkit.Equal(t, strings.Count(err.Error(), "cannot read"), 1)
}
