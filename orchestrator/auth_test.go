package orchestrator_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/crypto/bcrypt"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp"
)

const jwtSecret = "a-secret-of-more-than-thirty-two-bytes"

func claims(changes jwt.MapClaims) jwt.MapClaims {
	all := jwt.MapClaims{"sub": "ann", "aud": "flow", "scope": "tools:read", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, changes)
	maps.DeleteFunc(all, func(_ string, v any) bool { return v == nil })
	return all
}

func sign(t *testing.T, method jwt.SigningMethod, key any, changes jwt.MapClaims) string {
	t.Helper()
	token, err := jwt.NewWithClaims(method, claims(changes)).SignedString(key)
	testkit.OK(t, err)
	return token
}

func signed(t *testing.T, changes jwt.MapClaims) string {
	t.Helper()
	return sign(t, jwt.SigningMethodHS256, []byte(jwtSecret), changes)
}

func annsLogin(password string) []string {
	return []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte("ann:"+password))}
}

// audited asserts that a request was refused with a reason, and that the audit log has it.
func (d *daemon) audited(answer response, status int, reason string) {
	d.t.Helper()
	testkit.Equal(d.t, answer.status, status)
	testkit.Has(d.t, answer.Text("error.message"), reason)
	newest := d.call("audit/list", `{"refused":true,"limit":1}`).At("records.0")
	testkit.Equal(d.t, newest.Text("outcome"), answer.Text("error.data.kind"))
	testkit.Has(d.t, newest.Text("subject"), reason)
}

func TestRefusalsAreAudited(t *testing.T) {
	t.Parallel()
	d := open(t, `{"mcp":{"corsOrigins":["*","https://app.example"]}}`)
	health := func(headers ...string) response { return rpc(t, d.URL(), "system/health", `{}`, headers...) }
	d.audited(health("Origin", "https://evil.example"), 403, `Origin "https://evil.example"`)
	d.audited(health("Host", "evil.example"), 403, `Host "evil.example"`)
	d.audited(health("Origin", "http://localhost:1"), 403, `Origin "http://localhost:1"`)
	d.audited(health("Origin", "null"), 403, `Origin "null"`)
	d.audited(rpc(t, d.URL(), "workflow/execute", `{"filePath":"../w.yaml"}`), 200, "filePath outside the project root")
	d.audited(rpc(t, d.URL(), "terminal/execute", `{"command":"touch ran"}`), 200, `terminal/execute needs the permission "exec"`)
	for _, header := range []string{"Origin", "Host"} {
		_, status := tryDial(t, d.URL(), "", header, map[string]string{"Origin": "https://evil.example", "Host": "evil.example"}[header])
		testkit.Equal(t, status, 403)
	}
	testkit.Equal(t, fetch(t, "POST", d.URL()+"/mcp", request(1, "initialize", params(hello)), "Origin", "https://evil.example").status, 403)

	testkit.Equal(t, health("Origin", d.URL()).status, 200)
	preflight := fetch(t, "OPTIONS", d.URL()+"/mcp", "", "Origin", "https://app.example", "Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization")
	testkit.Equal(t, preflight.header.Get("Access-Control-Allow-Origin"), "https://app.example")

	id := rpc(t, d.URL(), "memory/store", `{"content":"c"}`).Text("result.entryId")
	rpc(t, d.URL(), "memory/delete", `{"entryId":"nowhere"}`)
	testkit.Has(t, d.call("audit/list", `{"limit":1,"caller":"anonymous"}`).String(), `"action":"memory/store","subject":"`+id+`","outcome":"ok"`)
}

func TestARefusedJWTIsAudited(t *testing.T) {
	t.Parallel()
	d := open(t, `{"mcp":{"auth":{"enabled":true,"method":"oauth","audience":"flow","jwtSecret":"`+jwtSecret+`"}}}`)
	health := func(token string) response { return rpc(t, d.URL(), "system/health", `{}`, bearer(token)...) }
	testkit.Equal(t, health(signed(t, nil)).Text("result.healthy"), "true")
	d.audited(health(signed(t, jwt.MapClaims{"exp": time.Now().Add(-time.Minute).Unix()})), 401, "expired")
	d.audited(health(sign(t, jwt.SigningMethodHS256, []byte("another key"), nil)), 401, "signed")
}

func TestAClientDiscoversTheIssuerAndSignsIn(t *testing.T) {
	t.Parallel()
	public, private, err := ed25519.GenerateKey(nil)
	testkit.OK(t, err)
	routes := http.NewServeMux()
	issuer := httptest.NewServer(routes)
	defer issuer.Close()
	routes.HandleFunc("/.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"issuer":%q,"jwks_uri":"%[1]s/keys"}`, issuer.URL)
	})
	routes.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"keys":[{"kty":"OKP","crv":"Ed25519","x":%q}]}`, base64.RawURLEncoding.EncodeToString(public))
	})
	d := open(t, `{"mcp":{"auth":{"enabled":true,"method":"oauth","audience":"flow","issuer":"`+issuer.URL+`"}}}`)

	challenge := fetch(t, "POST", d.URL()+"/mcp", "{}").header.Get("WWW-Authenticate")
	metadata := fetch(t, "GET", regexp.MustCompile(`resource_metadata="(.*?)"`).FindStringSubmatch(challenge)[1], "")
	testkit.Equal(t, metadata.Text("resource")+" "+metadata.Text("authorization_servers.0"), d.URL()+"/mcp "+issuer.URL)

	token := sign(t, jwt.SigningMethodEdDSA, private, jwt.MapClaims{"iss": issuer.URL})
	testkit.Equal(t, rpc(t, d.URL(), "system/health", `{}`, bearer(token)...).status, 200)
}

func TestHashedPasswords(t *testing.T) {
	t.Parallel()
	hash, err := bcrypt.GenerateFromPassword([]byte("open sesame"), bcrypt.MinCost)
	testkit.OK(t, err)
	d := open(t, string(params(`{"mcp":{"auth":{"enabled":true,"method":"basic","users":[{"username":"ann","passwordHash":%s,"permissions":["*"]}]}}}`, string(hash))))
	testkit.Equal(t, fetch(t, "GET", d.URL()+"/rpc", "", annsLogin("open sesame")...).status, 200)
	testkit.Equal(t, fetch(t, "GET", d.URL()+"/rpc", "", annsLogin("open")...).status, 401)
	testkit.Has(t, rpc(t, d.URL(), "ping", `{}`).header.Get("WWW-Authenticate"), "Basic")
	client, err := mcp.NewClient(strings.Replace(d.URL(), "//", "//ann:open%20sesame@", 1)+"/mcp", "")
	testkit.OK(t, err)
	defer client.Close()
	testkit.OK(t, client.Call(t.Context(), "system/health", nil, nil))
}

func TestConnectionsEndWithTheirCredential(t *testing.T) {
	t.Parallel()
	d := open(t, `{"mcp":{"auth":{"enabled":true,"tokens":[{"token":"kept-token","name":"kept","permissions":["*"]},"gone-token"]}}}`)
	kept, gone := dial(t, d.URL(), "", bearer("kept-token")...), dial(t, d.URL(), "", bearer("gone-token")...)
	stream := send(t, "GET", d.URL()+"/mcp", "", openHTTP(t, d.URL(), bearer("gone-token")...)...)
	defer stream.Body.Close()
	d.reload(`{"mcp":{"auth":{"enabled":true,"tokens":[{"token":"kept-token","name":"kept","permissions":["*"]}]}}}`)
	testkit.Fails(t, gone.closed(), "removed")
	_, err := io.ReadAll(stream.Body)
	testkit.OK(t, err)
	kept.initialize()

	url, _ := d.privateAddress()
	token := d.attemptToken()
	attempt := dial(t, url, "", bearer(token)...)
	testkit.Equal(t, rpc(t, url, "memory/store", `{"content":"c"}`, bearer(token)...).status, 200)
	d.openGate()
	testkit.Fails(t, attempt.closed(), "policy violation")
	testkit.Equal(t, rpc(t, url, "memory/store", `{"content":"c"}`, bearer(token)...).status, 401)

	d.reload(`{"mcp":{"auth":{"enabled":true,"sessionTimeout":"50ms","tokens":["kept-token"]}}}`)
	testkit.Fails(t, dial(t, d.URL(), "stdio=1", bearer("kept-token")...).closed(), "policy violation", "expired")
}

// writeCertificate writes cert.pem and key.pem, and returns a client that trusts them.
func writeCertificate(t *testing.T, dir string) *http.Client {
	t.Helper()
	lender := httptest.NewTLSServer(nil)
	t.Cleanup(lender.Close)
	certificate := lender.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	testkit.OK(t, err)
	testkit.Write(t, dir, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})))
	testkit.Write(t, dir, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	return lender.Client()
}

func TestTLS(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	client := writeCertificate(t, dir)
	testkit.Write(t, dir, "claude-flow.config.json", `{"mcp":{"host":"127.0.0.1","tlsEnabled":true,"tlsCertFile":"cert.pem","tlsKeyFile":"key.pem"}}`)
	d := reopen(t, dir)
	testkit.Has(t, d.URL(), "https://")
	answer, err := client.Get(d.URL() + "/healthz")
	testkit.OK(t, err)
	defer answer.Body.Close()
	testkit.Equal(t, answer.StatusCode, 200)
}

func TestNoSecretShows(t *testing.T) {
	t.Setenv("VENDOR_API_KEY", "hush-from-the-environment")
	t.Setenv("PLAIN", "visible")
	dir := t.TempDir()
	testkit.Write(t, dir, ".env", "ADMIN=hush-admin-token\nDB_PASSWORD=hush-database\nAPP_SETTING=hush-the-applications-own")
	testkit.Write(t, dir, "claude-flow.config.json", `{"logging":{"level":"debug"},
		"mcp":{"auth":{"enabled":true,"tokens":["${ADMIN}"],"jwtSecret":"hush-jwt","users":[{"username":"u","password":"hush","permissions":[]}]}},
		"runtimes":{"r":{"kind":"command","command":"cat","args":["--api-key","hush-argument","-H","x: ${VENDOR_API_KEY}"],"env":{"ANY":"hush-runtime"}}}}`)
	d := reopen(t, dir)
	_, ownerToken := d.privateAddress()
	environment := d.wait(d.create(`"command":"env"`)).Text("output.text")
	testkit.Has(t, environment, "PLAIN=visible", "CLAUDE_FLOW_TASK_ID=task_")
	shown := []string{
		environment, d.call("config/get", `{}`).String(), d.call("resources/read", `{"uri":"file:///config/settings.json"}`).String(),
		d.call("config/validate", `{"config":{"mcp":{"port":"${VENDOR_API_KEY}","auth":{"tokens":{"token":["hush-new"]}}}}}`).String(),
		d.call("config/validate", `{"config":{"logging":{"level":"${APP_SETTING}"}}}`).String(),
		d.call("config/validate", `{"config":{"mcp":{"toolsets":["${APP_SETTING}"]}}}`).String(),
		d.call("terminal/execute", `{"command":"A=hush-inline env | grep -v ^A="}`).String(),
		rpc(t, d.URL(), "ping", `{}`, bearer("hush-wrong-token")...).String(),
		rpc(t, d.URL(), "hush-admin-token", `{}`, bearer("hush-admin-token")...).String(),
		rpc(t, d.URL(), "tasks/list", `{"limit":"hush-admin-token"}`, bearer("hush-admin-token")...).String(),
		rpc(t, d.URL(), "tools/call", `{"name":"hush-admin-token"}`, bearer("hush-admin-token")...).String(),
		d.call("audit/list", `{}`).String(), d.call("events/list", `{}`).String(), d.log.String(),
	}
	testkit.Lacks(t, strings.Join(shown, "\n"), "hush", ownerToken)
}
