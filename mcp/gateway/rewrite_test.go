package gateway

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	sdkrpc "github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestATokenIsMaskedHoweverItArrives(t *testing.T) {
	const token = "first-long-part/second-long-part=="
	long := strings.Repeat("x", 5000)
	body := iotest.OneByteReader(strings.NewReader(long + token + "\r\n\n" + `first-long-part\/second-long-part\u003d\u003d`))
	masked, err := io.ReadAll(rewriteLines(io.NopCloser(body), func(line []byte) []byte { return maskTokens(line, []string{token}) }))
	testkit.OK(t, err)
	testkit.Equal(t, string(masked), long+"***\r\n\n"+`***\/***\u003d\u003d`)
}

func TestAKeyFileIsMaskedWhole(t *testing.T) {
	const key = `{"url":"https://accounts.example.com/token","key":"k3J9sd8Qw2"}`
	line := testkit.JSON(`[%s,%s,"accounts.example.com"]`, key, string(testkit.JSON(`{"KEY":%s}`, key)))
	testkit.Equal(t, string(maskTokens(line, []string{key})), `["***","{\"KEY\":\"***\"}","accounts.example.com"]`)
}

func TestAServersOwnKeysAreMaskedInItsAnswers(t *testing.T) {
	const key, lookalike = "k3J9sd8Qw2Lm5Xc7", "ghp_" + "Zr8Kq2Wm5Xc7Vb1Nn4Hg6Fd9Sa3Pl0Oi2Uy5"
	const reply = `echo '{"jsonrpc":"2.0","id":'${id%%,*}',"result":{"content":[{"type":"text","text":"'"$API_KEY $KEY_FILE"'"}]}}'; continue;`
	g := startGateway(t, map[string]string{
		"server":           strings.Replace(pidServer, `*'"tools/call"'*)`, `*'"tools/call"'*) `+reply, 1),
		"mcp-servers.yaml": scriptEntry(", env: {API_KEY: " + key + ", KEY_FILE: /etc/keys/service.pem}"),
	})
	result, err := callAs(t, g, auth.Owner(), "a:pid")
	testkit.OK(t, err)
	testkit.Has(t, string(result), `"*** /etc/keys/service.pem"`)

	g = startGateway(t, map[string]string{"mcp-servers.yaml": fmt.Sprintf("servers: [{id: a, url: %q, headers: {Authorization: token %s}}]", serveEcho(t), key)})
	ctx := auth.With(t.Context(), auth.Owner())
	result, err = g.Pipeline.Call(ctx, g.Pipeline.Find(ctx, "a:echo"), testkit.JSON(`{"said":%s}`, key+" "+lookalike))
	testkit.OK(t, err)
	testkit.Equal(t, testkit.Parse(result).Text("structuredContent.said"), "*** "+lookalike)
}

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
