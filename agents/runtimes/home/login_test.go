package home

import (
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func compact(content []byte) string { return strings.Join(strings.Fields(string(content)), "") }

func TestOnlyAValidRenewalGoesBack(t *testing.T) {
	login := Login{Section: "*", Tokens: []string{"access", "refresh"}, Expiries: []string{"expires"}, Account: "account"}
	const (
		users   = `{"a":{"access":"a1","account":"me","expires":10,"refresh":"r1","url":"own"},"b":{"key":"k"}}`
		renewed = `{"a":{"access":"a2","account":"me","expires":20,"refresh":"r2","url":"own"},"b":{"key":"k"}}`
	)
	change := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(renewed) }
	for name, c := range map[string]struct{ copied, want string }{
		"renewed":             {renewed, renewed},
		"with other changes":  {change(`"own"`, `"https://example.com","command":"sh"`, `"k"}`, `"other"},"c":{"access":"a","refresh":"r","expires":30}`), renewed},
		"unchanged":           {users, ""},
		"older":               {change("20", "5"), ""},
		"only lasting longer": {change("a2", "a1"), ""},
		"another account":     {change(`"me"`, `"other"`), ""},
		"a URL":               {change("r2", "https://example.com"), ""},
		"a command":           {change("a2", "sh -c id"), ""},
		"a file":              {change("a2", "{file:key}"), ""},
		"no refresh token":    {change("r2", ""), ""},
		"a token of no text":  {change(`"r2"`, `{"a":"b"}`), ""},
		"an endless time":     {change("20", "1e300"), ""},
		"half written":        {renewed[:40], ""},
		"null":                {"null", ""},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Equal(t, compact(login.merge([]byte(users), []byte(c.copied), login.digests([]byte(users)))), c.want)
		})
	}
	t.Run("the user has signed in since", func(t *testing.T) {
		testkit.Equal(t, login.merge([]byte(strings.Replace(users, "a1", "new", 1)), []byte(renewed), login.digests([]byte(users))), nil)
	})
}

func TestARenewedJWTMustBeNewerAndOfTheSameUser(t *testing.T) {
	login := Login{Tokens: []string{"access"}}
	file := func(user string, expires int) []byte {
		token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"sub": user, "exp": expires}).SignedString([]byte("dummy"))
		testkit.OK(t, err)
		return testkit.JSON(`{"access":%s}`, token)
	}
	users := file("me", 10)
	testkit.Equal(t, compact(login.merge(users, file("me", 20), login.digests(users))), string(file("me", 20)))
	for _, copied := range [][]byte{file("me", 5), file("other", 20), []byte(`{"access":"opaque"}`)} {
		testkit.Equal(t, login.merge(users, copied, login.digests(users)), nil)
	}
}
