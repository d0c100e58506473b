package gateway

import (
	"context"
	"strings"
	"testing"

	sdkrpc "github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestAnErrorWithTheSDKsCodeForClosingKeepsItsText(t *testing.T) {
	const refusal = `echo '{"jsonrpc":"2.0","id":'${id%%,*}',"error":{"code":-32004,"message":"no such row"}}'; continue;`
	check := func(t *testing.T, g *Gateway, name string) {
		result, err := callAs(t, g, auth.Owner(), name)
		testkit.OK(t, err)
		testkit.Has(t, string(result), `"isError":true`, "says: no such row")
	}
	script := strings.Replace(pidServer, `*'"tools/call"'*)`, `*'"tools/call"'*) `+refusal, 1)
	check(t, startGateway(t, map[string]string{"server": script, "mcp-servers.yaml": scriptEntry("")}), "a:pid")
	eachTransport(t, "", func(t *testing.T, h *hosted, g *Gateway) {
		h.mcp.AddTool(&sdk.Tool{Name: "pay", InputSchema: testkit.JSON(`{"type":"object"}`)}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return nil, &sdkrpc.Error{Code: -32004, Message: "no such row"}
		})
		check(t, g, "a:pay")
	})
}
