package dashboard_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator/dashboard"
)

// request sends one request to the page's routes. A refusal has the status 401.
func request(t *testing.T, d dashboard.Dashboard, method, path, secret string) *httptest.ResponseRecorder {
	t.Helper()
	mux := http.NewServeMux()
	d.Route(mux, func(w http.ResponseWriter, _ *http.Request, err error) {
		http.Error(w, err.Error(), http.StatusUnauthorized)
	})
	r, w := httptest.NewRequestWithContext(t.Context(), method, path, nil), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+secret)
	mux.ServeHTTP(w, r)
	return w
}

var owner = auth.Grant{Needs: []string{"*"}}

func newDashboard(db *store.DB) dashboard.Dashboard {
	return dashboard.Dashboard{DB: db, Settings: config.NewLive(&config.Config{})}
}

func newLink(t *testing.T, d dashboard.Dashboard, maker auth.Grant) string {
	t.Helper()
	pass, err := store.Update(t.Context(), d.DB, func(tx *store.Tx) (dashboard.Pass, error) { return dashboard.NewLink(tx, maker) })
	testkit.OK(t, err)
	return pass.Secret
}

func signIn(t *testing.T, d dashboard.Dashboard, link string) (token string) {
	t.Helper()
	answer := request(t, d, "POST", "/ui/session", link)
	testkit.Equal(t, answer.Code, http.StatusOK)
	return testkit.Parse(answer.Body.String()).Text("secret")
}

func signedIn(t *testing.T, d dashboard.Dashboard, token string) bool {
	t.Helper()
	caller, err := d.Caller(t.Context(), token)
	testkit.OK(t, err)
	return caller != nil
}

func TestALinkSignsInOnceAndItsTokenLastsUntilSignOut(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		d := newDashboard(db)
		link := newLink(t, d, owner)
		testkit.Equal(t, request(t, d, "DELETE", "/ui/session", link).Code, http.StatusUnauthorized)
		token := signIn(t, d, link)
		testkit.Has(t, request(t, d, "POST", "/ui/session", link).Body.String(), "has been used")
		testkit.Equal(t, request(t, d, "POST", "/ui/session", token).Code, http.StatusUnauthorized) // a token cannot renew itself
		testkit.Equal(t, signedIn(t, d, token), true)

		testkit.Equal(t, request(t, d, "DELETE", "/ui/session", token).Code, http.StatusNoContent)
		testkit.Equal(t, signedIn(t, d, token), false)
	})
}

func TestAPageCanDoWhatTheMakerOfItsLinkCanDoNow(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		d := newDashboard(db)
		setToken := func(token string, permissions ...string) {
			var settings config.Config
			settings.MCP.Auth = config.Auth{Enabled: true, Tokens: []config.Token{{Token: token, Permissions: permissions}}}
			d.Settings.Set(&settings)
		}
		setToken("first", "admin.system", "exec", "approvals.decide", "tools:read")
		maker := auth.Grant{Method: "token", Digest: store.Hash("first")}
		unused, token := newLink(t, d, maker), signIn(t, d, newLink(t, d, maker))
		can := func(permission string) bool {
			page, err := d.Caller(t.Context(), token)
			testkit.OK(t, err)
			return page.Can(permission)
		}
		for permission, has := range map[string]bool{"tasks.list": true, "exec": true, "tasks.merge": false, "memory.delete": false, "admin.system": false} {
			testkit.Equal(t, can(permission), has)
		}

		setToken("first", "admin.system", "exec", "approvals.decide")
		testkit.Equal(t, can("tasks.list"), false)
		setToken("first", "tools:read")
		testkit.Equal(t, signedIn(t, d, token), false)
		setToken("second", "*")
		testkit.Equal(t, signedIn(t, d, token), false)
		testkit.Equal(t, request(t, d, "POST", "/ui/session", unused).Code, http.StatusUnauthorized)
	})
}

func TestAPagesTokenExpiresNoLaterThanItsMakers(t *testing.T) {
	d, maker := newDashboard(storetest.SQLite(t)), owner
	maker.Expires = time.Now().Add(time.Hour).UTC().Truncate(time.Second)
	answer := request(t, d, "POST", "/ui/session", newLink(t, d, maker))
	testkit.Equal(t, testkit.Parse(answer.Body.String()).Text("expiresAt"), maker.Expires.Format(time.RFC3339))
}

func TestExpiredPassesAreRefusedAndThenDeleted(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		d := newDashboard(db)
		link, token := newLink(t, d, owner), signIn(t, d, newLink(t, d, owner))
		testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) error { return tx.Exec("UPDATE passes SET expires_at = 1") }))
		testkit.Equal(t, request(t, d, "POST", "/ui/session", link).Code, http.StatusUnauthorized)
		testkit.Equal(t, signedIn(t, d, token), false)

		fresh := newLink(t, d, owner)
		kept, err := store.View(t.Context(), db, func(tx *store.Tx) ([]string, error) { return store.Column[string](tx, "SELECT hash FROM passes") })
		testkit.OK(t, err)
		testkit.Equal(t, kept, []string{store.Hash(fresh)})
	})
}

func TestThePageIsServedWithItsContentPolicy(t *testing.T) {
	page := request(t, dashboard.Dashboard{}, "GET", "/", "")
	testkit.Has(t, page.Body.String(), "<html")
	testkit.Has(t, page.Header().Get("Content-Security-Policy"), "default-src 'none'", "trusted-types 'none'")
	testkit.Equal(t, request(t, dashboard.Dashboard{}, "GET", "/ui/missing.js", "").Code, http.StatusNotFound)
}
