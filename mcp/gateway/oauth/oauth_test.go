package oauth

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	"golang.org/x/oauth2"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestEachAddressHasItsNetwork(t *testing.T) {
	for address, want := range map[string]network{
		"192.0.2.1:443": public, "[2001:db8::1]:443": public, "10.0.0.1:443": private, "100.64.0.1:443": private, "[fd00::1]:443": private,
		"127.0.0.1:80": loopback, "[::ffff:127.0.0.1]:80": loopback, "169.254.0.1:80": forbidden, "0.0.0.0:80": forbidden, "name:80": forbidden,
	} {
		testkit.Equal(t, networkOf(address), want)
	}
}

func TestAPublicServersSignInCannotReachThisMachine(t *testing.T) {
	web := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it was reached") }))
	defer web.Close()
	_, err := newClient(public).Get(web.URL) //nolint:bodyclose // there is none
	testkit.Fails(t, err, "more private network")
}

func TestOnlyHTTPSOrThisMachineIsSafeForSecrets(t *testing.T) {
	for address, want := range map[string]bool{
		"https://example.com": true, "http://localhost:1": true, "http://[::1]:1": true,
		"http://example.com": false, "http://localhost.example.com": false, "file://localhost/a": false,
	} {
		parsed, err := url.Parse(address)
		testkit.OK(t, err)
		testkit.Equal(t, checkEncrypted(parsed) == nil, want)
	}
}

// signedIn returns an account whose token endpoint answers with a body.
func signedIn(t *testing.T, dir, body string) *Account {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, body)
	}))
	t.Cleanup(web.Close)
	a := &Account{Dir: dir, ID: "a", URL: "u"}
	testkit.OK(t, a.save(login{URL: "u", Network: loopback, TokenURL: web.URL, AuthStyle: oauth2.AuthStyleInParams, AccessToken: "old", RefreshToken: "first"}))
	return a
}

func TestARefreshTokenIsKeptUnlessItIsRotated(t *testing.T) {
	for body, want := range map[string]string{`{"access_token":"new"}`: "first", `{"access_token":"new","refresh_token":"second"}`: "second"} {
		a := signedIn(t, t.TempDir(), body)
		_, err := a.Replace("old")
		testkit.OK(t, err)
		saved, err := a.read()
		testkit.OK(t, err)
		testkit.Equal(t, saved.AccessToken+" "+saved.RefreshToken, "new "+want)
	}
}

func TestTokensThatCannotBeSavedAreUsedAndSavedLater(t *testing.T) {
	a := signedIn(t, t.TempDir(), `{"access_token":"new","refresh_token":"second"}`)
	long := &Account{Dir: a.Dir, ID: strings.Repeat("a", 250), URL: a.URL} // which leaves no room for the name of a draft
	testkit.OK(t, os.Rename(a.path(), long.path()))
	token, err := long.Replace("old")
	testkit.OK(t, err)
	testkit.Equal(t, token, "new")
	testkit.Fails(t, long.SaveError(), "cannot save")

	testkit.OK(t, os.Rename(long.path(), a.path()))
	long.ID = a.ID
	_, err = long.Token()
	testkit.OK(t, err)
	testkit.OK(t, long.SaveError())
	saved, _ := a.read()
	testkit.Equal(t, saved.RefreshToken, "second")
}

func TestARenewalDoesNotUndoALogout(t *testing.T) {
	a := signedIn(t, t.TempDir(), `{"access_token":"new"}`)
	_, err := a.Token()
	testkit.OK(t, err)
	_, err = (&Account{Dir: a.Dir, ID: a.ID}).Delete()
	testkit.OK(t, err)
	token, err := a.Replace("old")
	testkit.OK(t, err)
	testkit.Equal(t, token, "")
}

func TestADamagedFileAsksForASignIn(t *testing.T) {
	a := &Account{Dir: t.TempDir(), ID: "a", URL: "u"}
	testkit.Write(t, a.Dir, "a.json", `{"accessToken":`)
	_, err := a.Token()
	testkit.Fails(t, err, "has lapsed", "is damaged")
}
