package gateway

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/oauth2"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// protected is a hosted server with OAuth. Only its newest tokens work. hosted.mu guards its fields.
type protected struct {
	*hosted
	issued, lifetime int
	expired          bool
	// tokenStatus, if set, is how the token endpoint fails.
	tokenStatus    int
	noRefreshToken bool
	tokenRedirect  string
	tokenSuffix    string // moves the token endpoint
	challenge      string
	lastForm       url.Values
	seenTokens     []string
}

func (p *protected) change(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *protected) issuedSoFar() (n int) {
	p.change(func() { n = p.issued })
	return n
}

func serveProtected(t *testing.T) *protected {
	p := &protected{hosted: serveHosted(t), lifetime: 3600}
	answer := func(pattern, body string) {
		p.mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			p.change(func() { fmt.Fprintf(w, strings.ReplaceAll(body, "SUFFIX", p.tokenSuffix), p.URL) })
		})
	}
	answer("/resource", `{"resource":"%s/","authorization_servers":["%[1]s/as"],"scopes_supported":["read"]}`)
	answer("/.well-known/oauth-authorization-server/as", `{"issuer":"%s/as","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/tokenSUFFIX",
		"registration_endpoint":"%[1]s/register","code_challenge_methods_supported":["S256"],"token_endpoint_auth_methods_supported":["client_secret_post"]}`)
	answer("/register", `{"client_id":"registered","token_endpoint_auth_method":"none","client_uri":%q}`)
	p.mux.HandleFunc("/token", p.serveToken)
	p.mux.HandleFunc("/token-moved", p.serveToken)
	p.change(func() {
		p.intercept = func(w http.ResponseWriter, r *http.Request, _ bool) bool {
			p.seenTokens = append(p.seenTokens, r.URL.RawQuery+" "+r.Header.Get("Authorization"))
			number, _ := strconv.Atoi(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer access-token-"))
			if !p.expired && number > 0 && (number == p.issued || p.lifetime == 1) { // a token that short may be renewed while a request is on its way
				return false
			}
			w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+p.URL+`/resource"`)
			w.WriteHeader(http.StatusUnauthorized)
			return true
		}
	})
	return p
}

func (p *protected) serveToken(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tokenRedirect != "" {
		http.Redirect(w, r, p.tokenRedirect, http.StatusTemporaryRedirect)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	granted := r.FormValue("refresh_token") == fmt.Sprint("refresh-token-", p.issued) || oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) == p.challenge
	p.lastForm = r.Form
	if p.tokenStatus != 0 || !granted || r.FormValue("resource") != p.URL+"/" {
		w.WriteHeader(cmp.Or(p.tokenStatus, http.StatusBadRequest))
		fmt.Fprintf(w, `{"error":"invalid_grant","error_description":"no %s"}`, r.FormValue("refresh_token"))
		return
	}
	p.issued++
	p.expired = false
	refresh := fmt.Sprint("refresh-token-", p.issued)
	if p.noRefreshToken {
		refresh = ""
	}
	fmt.Fprintf(w, `{"access_token":"access-token-%d","token_type":"Bearer","expires_in":%d,"refresh_token":%q}`, p.issued, p.lifetime, refresh)
}

func (p *protected) startGateway(t *testing.T, fields string) *Gateway {
	return startGateway(t, map[string]string{"mcp-servers.yaml": fmt.Sprintf("servers: [{id: a, url: %s/mcp%s}]", p.URL, fields)})
}

// begin starts a sign-in, and returns the query of its link.
func (p *protected) begin(t *testing.T, g *Gateway) url.Values {
	t.Helper()
	flow, err := g.BeginLogin("a", 1234)
	testkit.OK(t, err)
	link, err := url.Parse(flow.URL)
	testkit.OK(t, err)
	p.change(func() { p.challenge = link.Query().Get("code_challenge") })
	return link.Query()
}

func (p *protected) signIn(t *testing.T, g *Gateway) url.Values {
	t.Helper()
	query := p.begin(t, g)
	state, err := g.FinishLogin(t.Context(), "a", "/callback?code=c&state="+query.Get("state"))
	testkit.OK(t, err)
	testkit.Equal(t, state.State+state.Error, connected)
	return query
}

func tokenFile(g *Gateway) string { return filepath.Join(g.Project.Outside("tokens"), "a.json") }

func awaitLoginProblem(t *testing.T, g *Gateway, parts ...string) {
	t.Helper()
	testkit.Eventually(t, "the server needs a sign-in", func() bool { return len(g.LoginProblems()) == 1 })
	testkit.Has(t, g.LoginProblems()[0].Reason, append(parts, "claude-flow tools login a")...)
	testkit.Lacks(t, g.LoginProblems()[0].Reason, "-token-")
}

func TestSigningInAndOut(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"/mcp", "/sse, type: sse"} {
		p := serveProtected(t)
		g := startGateway(t, map[string]string{"mcp-servers.yaml": "servers: [{id: a, url: " + p.URL + transport + "}]"})
		awaitLoginProblem(t, g, "asks for a sign-in")
		for range 2 * g.Settings.Get().MCP.LoadBalancer.CircuitBreakerThreshold {
			_, err := g.all()[0].relay(auth.With(t.Context(), auth.Owner()), callTool("pay", nil), false)
			testkit.Fails(t, err, "claude-flow tools login a")
		}
		query := p.signIn(t, g)
		testkit.Equal(t, []string{query.Get("client_id"), query.Get("scope"), query.Get("redirect_uri")}, []string{"registered", "read", "http://localhost:1234/callback"})
		p.change(func() { p.expired = true })
		testkit.Lacks(t, mustPay(t, g), "access-token")
		info, err := os.Stat(tokenFile(g))
		testkit.OK(t, err)
		testkit.Equal(t, info.Mode().Perm(), 0o600)

		for _, want := range []bool{true, false} {
			found, err := g.Logout("a")
			testkit.OK(t, err)
			testkit.Equal(t, found, want)
		}
		awaitLoginProblem(t, g, "asks for a sign-in")
	}
}

func TestAConfiguredClientIsUsedAsEditorsWriteIt(t *testing.T) {
	t.Parallel()
	p := serveProtected(t)
	g := p.startGateway(t, `, oauth: {clientId: mine, clientSecret: "${UNSET:-first-secret}", callbackPort: 4321, scopes: "read write"}`)
	query := p.signIn(t, g)
	testkit.Equal(t, []string{query.Get("client_id"), query.Get("redirect_uri")}, []string{"mine", "http://localhost:4321/callback"})
	testkit.Has(t, query.Get("scope"), "read", " ", "write") // in any order
	testkit.Write(t, g.folder(), "mcp-servers.yaml", fmt.Sprintf("servers: [{id: a, url: %s/mcp, oauth: {client_id: mine, client_secret: second-secret}}]", p.URL))
	p.change(func() { p.expired = true })
	g.Reload(false)
	mustPay(t, g)
	p.change(func() { testkit.Equal(t, p.lastForm.Get("client_secret"), "second-secret") })
}

func TestOnlyTheAnswerToASignInFinishesIt(t *testing.T) {
	t.Parallel()
	p := serveProtected(t)
	g := p.startGateway(t, "")
	finish := func(query string) error {
		_, err := g.FinishLogin(t.Context(), "a", "/callback?"+query)
		return err
	}
	testkit.Fails(t, finish("code=c"), "no sign-in")
	replaced, state := p.begin(t, g).Get("state"), p.begin(t, g).Get("state")
	testkit.Fails(t, finish("code=c&state="+replaced), "its state differs")
	testkit.Fails(t, finish("error=access_denied&state="+state), "access_denied")
	testkit.Fails(t, finish("code=c&iss=another&state="+p.begin(t, g).Get("state")), "does not match")
	testkit.Equal(t, p.issuedSoFar(), 0)
}

func TestAServerThatCannotTakeASignInSaysWhy(t *testing.T) {
	t.Parallel()
	h := serveHosted(t)
	g := startGateway(t, map[string]string{"mcp-servers.yaml": fmt.Sprintf(
		`servers: [{id: open, url: %s/mcp}, {id: keyed, url: %[1]s/mcp, headers: {authorization: key}}, {id: local, command: "true", max_retries: 0}]`, h.URL)})
	for id, want := range map[string]string{"open": "oauth.client_id", "keyed": "Authorization header", "local": "has a command", "other": "no server"} {
		_, err := g.BeginLogin(id, 1234)
		testkit.Fails(t, err, want)
	}
	_, err := g.Logout("../a")
	testkit.Equal(t, fault.Is(err, fault.NotFound), true)
}

func TestCallersThatAreRefusedTogetherShareOneRenewal(t *testing.T) {
	t.Parallel()
	p := serveProtected(t)
	g := p.startGateway(t, "")
	p.signIn(t, g)
	sharing := newGateway(t, nil)
	sharing.Project = g.Project
	mustPay(t, start(t, sharing))
	p.change(func() { p.expired = true })
	var calls sync.WaitGroup
	for i := range 10 {
		calls.Go(func() {
			if _, err := pay(t, []*Gateway{g, sharing}[i%2]); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	testkit.Equal(t, []int{p.issuedSoFar(), int(p.paid.Load())}, []int{2, 11})
}

func TestATokenIsRenewedWithNoCallUntilItsGrantEnds(t *testing.T) {
	t.Parallel()
	p := serveProtected(t)
	g := p.startGateway(t, "")
	p.signIn(t, g)
	p.change(func() { p.lifetime, p.expired = 1, true })
	mustPay(t, g)
	testkit.Eventually(t, "it has been renewed twice", func() bool { return p.issuedSoFar() >= 4 })
	p.change(func() { p.tokenStatus = http.StatusBadRequest })
	awaitLoginProblem(t, g, "has lapsed", "invalid_grant")

	p.change(func() { p.tokenStatus, p.noRefreshToken = 0, true })
	query := p.begin(t, g)
	_, err := g.FinishLogin(t.Context(), "a", "/callback?code=c&state="+query.Get("state"))
	testkit.OK(t, err)
	awaitLoginProblem(t, g, "gave none to renew it with")
}

func TestAnOutageOfTheAuthorizationServerLosesNoLogin(t *testing.T) {
	t.Parallel()
	p := serveProtected(t)
	g := p.startGateway(t, "")
	p.signIn(t, g)
	for _, status := range []int{http.StatusServiceUnavailable, http.StatusTooManyRequests} {
		p.change(func() { p.expired, p.tokenStatus = true, status })
		_, err := pay(t, g)
		testkit.Fails(t, err, "did not run", "cannot be renewed just now")
		testkit.Lacks(t, err.Error(), "-token-")
	}
	p.change(func() { p.tokenStatus = 0 })
	mustPay(t, g)
}

func TestATokenIsNotSentToAnotherURL(t *testing.T) {
	t.Parallel()
	p := serveProtected(t)
	g := p.startGateway(t, "")
	p.signIn(t, g)
	testkit.Write(t, g.folder(), "mcp-servers.yaml", fmt.Sprintf(`servers: [{id: a, url: "%s/mcp?tenant=b"}]`, p.URL))
	g.Reload(false)
	awaitLoginProblem(t, g, "asks for a sign-in")
	p.change(func() { testkit.Lacks(t, fmt.Sprint(p.seenTokens), "tenant=b Bearer") })
}

func TestNoCodeOrSecretFollowsARedirectToAnotherOrigin(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Error("it was sent", r.FormValue("client_secret")) }))
	t.Cleanup(other.Close)
	p := serveProtected(t)
	g := p.startGateway(t, ", oauth: {client_id: mine, client_secret: first-secret}")
	p.signIn(t, g)
	p.change(func() { p.expired, p.tokenRedirect = true, other.URL })
	_, err := pay(t, g)
	testkit.Fails(t, err, "it redirects to")
	_, err = g.FinishLogin(t.Context(), "a", "/callback?code=c&state="+p.begin(t, g).Get("state"))
	testkit.Fails(t, err, "redirect not followed")
}

func TestAConfiguredClientsSecretGoesToOneTokenEndpointUntilLogout(t *testing.T) {
	t.Parallel()
	p := serveProtected(t)
	g := p.startGateway(t, ", oauth: {client_id: mine, client_secret: first-secret}")
	p.signIn(t, g)
	p.signIn(t, g)
	p.change(func() { p.expired, p.tokenStatus = true, http.StatusBadRequest })
	_, err := pay(t, g)
	testkit.Fails(t, err, "has lapsed")

	p.change(func() { p.tokenStatus, p.tokenSuffix, p.lastForm = 0, "-moved", nil })
	_, err = g.FinishLogin(t.Context(), "a", "/callback?code=c&state="+p.begin(t, g).Get("state"))
	testkit.Fails(t, err, "/token-moved", "has changed", "claude-flow tools logout a")
	p.change(func() { testkit.Equal(t, len(p.lastForm), 0) })

	_, err = g.Logout("a")
	testkit.OK(t, err)
	p.signIn(t, g)
}

func TestAMissingScopeIsNamed(t *testing.T) {
	eachTransport(t, "", func(t *testing.T, h *hosted, g *Gateway) {
		h.mu.Lock()
		h.intercept = func(w http.ResponseWriter, _ *http.Request, isCall bool) bool {
			if isCall {
				w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="pay:write"`)
				w.WriteHeader(http.StatusForbidden)
			}
			return isCall
		}
		h.mu.Unlock()
		_, err := pay(t, g)
		testkit.Fails(t, err, "did not run", "pay:write", "oauth.scopes")
	})
}
