package gateway

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestAnEntrysCredentials(t *testing.T) {
	for _, c := range []struct{ entry, want string }{
		{`command: x, args: ["${API_TOKEN}", "${HOST}"]`, "hunter2"},
		{`command: x, args: [--api-key, value-1, --token=value-2, --verbose, folder-3]`, "value-1 value-2"},
		{`command: x, args: [--use-token, --limit-3, "postgres://me:value-1@db/accounts", --use-token, "@scope/server"]`, "value-1"},
		{`command: x, args: [--header, "Authorization: Bearer value-1", --header, "X-Api-Key:value-2", -e, STRIPE_KEY=value-3]`, "value-1 value-2 value-3"},
		{`command: x, env: {DB_PASS: value-1, TOKEN_FILE: /etc/token1, PROJECT_KEY: billing2, DB_PASSWORD: inventory_app}`, "value-1"},
		{`command: x, env: {AUTH: Bearer value-1, HEADERS: '{"Authorization": "Bearer value-2"}', API_KEY: aKdjWqpLmZxcRtYu}`, "aKdjWqpLmZxcRtYu value-1 value-2"},
		{`url: "https://me:value-1@example.com/mcp?key=value-2&region=us-west-3"`, "value-1 value-2"},
		{`url: "https://example.com", headers: {authorization: value-1, X-Api-Key: value-2, X-Team: billing3}`, "value-1 value-2"},
	} {
		servers, err := loadText(t, "servers: [{id: a, "+c.entry+"}]")
		testkit.OK(t, err)
		testkit.Equal(t, strings.Join(servers[0].Credentials, " "), c.want)
	}
}

func TestACredentialIsMaskedHoweverItArrives(t *testing.T) {
	credentials := []string{"first-part/2nd&ä==", "123456789012", "123456789012-and-more", `{"key":"k3J9sd8Qw2"}`, "short"}
	long := strings.Repeat("x", 5000)
	for answer, want := range map[string]string{
		`["` + long + `first-part/2nd&ä=="]` + "\r\n\n":   `["` + long + `***"]` + "\r\n\n",
		`data: ["first-part\/2nd\u0026\u00e4\u003d="]`:    `data: ["***"]`,
		`["{\"KEY\":\"first-part\\/2nd&\\u00e4==\"}"]`:    `["{\"KEY\":\"***\"}"]`,
		`["{\"key\":\"k3J9sd8Qw2\"}"]`:                    `["***"]`,
		`["123456789012-and-more",1234567890123]`:         `["***",1234567890123]`,
		`["first-part", "short \u00e4", "\\"]`:            `["first-part", "short \u00e4", "\\"]`,
		"event: endpoint\ndata: /post?key=123456789012\n": "event: endpoint\ndata: /post?key=123456789012\n",
	} {
		body := io.NopCloser(iotest.OneByteReader(strings.NewReader(answer)))
		masked, err := io.ReadAll(rewriteLines(body, func(line []byte) []byte { return maskCredentials(line, credentials) }))
		testkit.OK(t, err)
		testkit.Equal(t, string(masked), want)
	}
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
