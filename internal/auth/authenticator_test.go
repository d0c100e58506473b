package auth_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"golang.org/x/crypto/bcrypt"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/peer"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

const ownerToken = "the-owner's-token"

func settingsWith(a config.Auth) *config.Config {
	settings := config.Default()
	settings.MCP.Auth = a
	return settings
}

// newAuthenticator knows the owner's token, a generated one, and one live token each of an attempt and a dashboard.
func newAuthenticator(a config.Auth) *auth.Authenticator {
	holder := func(live string, caller func() *auth.Caller) func(context.Context, string) (*auth.Caller, error) {
		return func(_ context.Context, token string) (*auth.Caller, error) {
			if token != live {
				return nil, nil
			}
			return caller(), nil
		}
	}
	return &auth.Authenticator{
		Settings: config.NewLive(settingsWith(a)), OwnerToken: ownerToken, GeneratedToken: "generated",
		Attempt:   holder("cfa_live", func() *auth.Caller { return auth.Attempt("task_1", "agent_1", "") }),
		Dashboard: holder("cfd_live", ownersPage),
		Watch:     func(...string) (<-chan struct{}, func()) { return nil, func() {} },
	}
}

func withBearer(token string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.Header.Set("Authorization", "bearer "+token)
	return r
}

// expectCaller asserts that a request is authenticated as the caller named want.
func expectCaller(t *testing.T, a *auth.Authenticator, r *http.Request, listener auth.Listener, want string) *auth.Caller {
	t.Helper()
	caller, err := a.Authenticate(r, listener)
	testkit.OK(t, err)
	testkit.Equal(t, caller.Name, want)
	return caller
}

func expectRefusal(t *testing.T, a *auth.Authenticator, r *http.Request, listener auth.Listener, reason string) {
	t.Helper()
	_, err := a.Authenticate(r, listener)
	testkit.Fails(t, err, reason)
	testkit.Equal(t, fault.From(err).Kind, fault.Unauthenticated)
}

func tokenAuth(permissions ...string) config.Auth {
	return config.Auth{Enabled: true, Method: "token", Tokens: []config.Token{{Token: "ci-token", Name: "ci", Permissions: permissions}}}
}

func TestEachListenerAcceptsItsOwnCredentials(t *testing.T) {
	off, on := newAuthenticator(config.Auth{}), newAuthenticator(tokenAuth("*"))
	for _, a := range []*auth.Authenticator{off, on} {
		for _, listener := range []auth.Listener{auth.Private, auth.Loopback, auth.Exposed} {
			testkit.Equal(t, expectCaller(t, a, withBearer(ownerToken), listener, "cli").IsOwner(), true)
			testkit.Equal(t, expectCaller(t, a, withBearer("cfa_live"), listener, "task_1").IsOwner(), false)
			expectCaller(t, a, withBearer("cfd_live"), listener, "dashboard")
			expectRefusal(t, a, withBearer("cfa_old"), listener, "ended with its attempt")
			expectRefusal(t, a, withBearer("cfd_old"), listener, "lapsed")
		}
		expectRefusal(t, a, withBearer("ci-token"), auth.Private, "daemon.json")
		expectRefusal(t, a, withBearer(""), auth.Exposed, "missing or wrong")
	}
	expectCaller(t, off, withBearer(""), auth.Loopback, "anonymous")
	expectCaller(t, off, withBearer("generated"), auth.Exposed, "access-token")
	expectCaller(t, on, withBearer("ci-token"), auth.Exposed, "ci")
	expectRefusal(t, on, withBearer(""), auth.Loopback, "missing or wrong")
	expectRefusal(t, on, withBearer("generated"), auth.Exposed, "missing or wrong")

	off.OwnerToken, off.GeneratedToken = "", ""
	expectRefusal(t, off, withBearer(""), auth.Exposed, "missing or wrong")
}

func TestABrowserSendsItsTokenAsASubprotocol(t *testing.T) {
	r := httptest.NewRequest(http.MethodGet, "/ws", nil)
	r.Header.Set("Sec-WebSocket-Protocol", "mcp, bearer.ci-token")
	testkit.Equal(t, auth.Bearer(r), "ci-token")
}

func TestOnlyTheOwnerMayNameAWorktree(t *testing.T) {
	a := newAuthenticator(tokenAuth("*"))
	for token, want := range map[string]string{ownerToken: "/a b", "ci-token": ""} {
		r := withBearer(token)
		r.Header.Set(project.TreeHeader, "%2Fa+b")
		caller, err := a.Authenticate(r, auth.Loopback)
		testkit.OK(t, err)
		testkit.Equal(t, caller.Worktree, want)
	}
}

func TestPasswords(t *testing.T) {
	hash := func(password string) string {
		hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
		testkit.OK(t, err)
		return string(hash)
	}
	annHash, longest := hash("open sesame"), strings.Repeat("x", 72)
	a := newAuthenticator(config.Auth{Enabled: true, Method: "basic", Users: []config.User{
		{Username: "ann", PasswordHash: annHash}, {Username: "cy", Password: "plain"}, {Username: "di", PasswordHash: hash(longest)},
	}})
	for range 2 { // the second time, matches are cached
		for login, accepted := range map[[2]string]bool{
			{"ann", "open sesame"}: true, {"ann", "open"}: false, {"ann", ""}: false, {"ann", annHash}: false, {"bob", "open sesame"}: false,
			{"cy", "plain"}: true, {"cy", "open sesame"}: false, {"di", longest}: true, {"di", longest + "y"}: false,
		} {
			r := httptest.NewRequest(http.MethodGet, "/", nil)
			r.SetBasicAuth(login[0], login[1])
			if accepted {
				expectCaller(t, a, r, auth.Loopback, login[0])
			} else {
				expectRefusal(t, a, r, auth.Loopback, "name or password is wrong")
			}
		}
	}
	testkit.Has(t, a.Challenge(auth.Loopback, ""), "Basic")
	testkit.Has(t, a.Challenge(auth.Private, ""), "Bearer")
}

func TestAConnectionEndsWhenItsPermissionsChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAuthenticator(tokenAuth("*"))
		ctx, stop := a.WhileValid(t.Context(), expectCaller(t, a, withBearer("ci-token"), auth.Loopback, "ci"))
		defer stop()
		a.Settings.Set(settingsWith(tokenAuth("*")))
		synctest.Wait()
		testkit.OK(t, ctx.Err())
		a.Settings.Set(settingsWith(tokenAuth("tasks.*")))
		synctest.Wait()
		testkit.Fails(t, context.Cause(ctx), "removed or changed")
	})
}

func TestAPeerThatMayBeSandboxedIsOnlyEverAnAttempt(t *testing.T) {
	const known, unknown = 1, 2
	from := func(p peer.Peer, token string) *http.Request {
		return withBearer(token).WithContext(peer.With(t.Context(), p))
	}
	for _, a := range []*auth.Authenticator{newAuthenticator(config.Auth{}), newAuthenticator(tokenAuth("*"))} {
		a.Sandboxed = func(_ context.Context, mark uint64) (*auth.Caller, error) {
			if mark != known {
				return nil, nil
			}
			return auth.Attempt("task_2", "agent_2", ""), nil
		}
		for _, listener := range []auth.Listener{auth.Private, auth.Loopback, auth.Exposed} {
			for _, token := range []string{"", ownerToken, "generated", "ci-token", "cfd_live", "cfa_live"} {
				caller := expectCaller(t, a, from(peer.Peer{Kind: peer.Sandboxed, Mark: known}, token), listener, "task_2")
				testkit.Equal(t, caller.IsOwner(), false)
				for _, p := range []peer.Peer{{Kind: peer.Sandboxed, Mark: unknown}, {Kind: peer.Unknown}} {
					if token == "cfa_live" {
						expectCaller(t, a, from(p, token), listener, "task_1")
					} else {
						expectRefusal(t, a, from(p, token), listener, "running attempt")
					}
				}
			}
		}
	}
	off, other := newAuthenticator(config.Auth{}), peer.Peer{Kind: peer.Other}
	expectRefusal(t, off, from(other, ""), auth.Loopback, "serves only the user who runs the daemon")
	expectCaller(t, off, from(other, "cfd_live"), auth.Loopback, auth.DashboardName)
}
