package auth_test

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

const jwtSecret = "a-secret-of-more-than-thirty-two-bytes"

var secretAuth = config.Auth{Enabled: true, Method: "oauth", Audience: "flow", JWTSecret: jwtSecret}

// withJWT returns a request with a token for ann. changes replace its claims, and a nil removes one.
func withJWT(t *testing.T, method jwt.SigningMethod, key any, changes jwt.MapClaims) *http.Request {
	t.Helper()
	claims := jwt.MapClaims{"sub": "ann", "aud": "flow", "scope": "tools:read", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, v any) bool { return v == nil })
	token, err := jwt.NewWithClaims(method, claims).SignedString(key)
	testkit.OK(t, err)
	return withBearer(token)
}

func TestJWTsSignedWithASecret(t *testing.T) {
	a := newAuthenticator(secretAuth)
	signed := func(changes jwt.MapClaims) *http.Request {
		return withJWT(t, jwt.SigningMethodHS256, []byte(jwtSecret), changes)
	}
	for _, changes := range []jwt.MapClaims{nil, {"scope": nil, "scp": []string{"system.*"}}, {"scope": "openid system.health"}} {
		caller := expectCaller(t, a, signed(changes), auth.Exposed, "jwt:ann")
		testkit.Equal(t, []bool{caller.Can("system.health"), caller.Can("tasks.create")}, []bool{true, false})
	}
	expectCaller(t, a, signed(jwt.MapClaims{"sub": nil, "client_id": "cli"}), auth.Exposed, "jwt:cli")
	for r, reason := range map[*http.Request]string{
		signed(jwt.MapClaims{"exp": time.Now().Add(-time.Minute).Unix()}):        "expired",
		signed(jwt.MapClaims{"nbf": time.Now().Add(time.Minute).Unix()}):         "not valid yet",
		signed(jwt.MapClaims{"exp": nil}):                                        "exp",
		signed(jwt.MapClaims{"aud": nil}):                                        "aud",
		signed(jwt.MapClaims{"aud": "another"}):                                  "audience",
		withJWT(t, jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, nil): "signed",
		withJWT(t, jwt.SigningMethodHS256, []byte("another key"), nil):           "signed",
		withBearer(""): "send an access token",
	} {
		expectRefusal(t, a, r, auth.Exposed, reason)
	}

	noAudience := newAuthenticator(config.Auth{Enabled: true, Method: "oauth", JWTSecret: jwtSecret})
	expectRefusal(t, noAudience, signed(nil), auth.Exposed, "audience")
}

func TestAConnectionEndsWhenItsJWTExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, start := newAuthenticator(secretAuth), time.Now()
		caller := expectCaller(t, a, withJWT(t, jwt.SigningMethodHS256, []byte(jwtSecret), nil), auth.Exposed, "jwt:ann")
		ctx, stop := a.WhileValid(t.Context(), caller)
		defer stop()
		<-ctx.Done()
		testkit.Fails(t, context.Cause(ctx), "expired")
		testkit.Equal(t, time.Since(start), time.Hour)
	})
}

// serveIssuer starts an issuer with one key, and returns an authenticator for it and its URL. In metadata, HOST stands for its address.
func serveIssuer(t *testing.T, metadata string, key ed25519.PublicKey) (*auth.Authenticator, string) {
	t.Helper()
	routes := http.NewServeMux()
	routes.HandleFunc("/.well-known/oauth-authorization-server", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, strings.ReplaceAll(metadata, "HOST", r.Host))
	})
	routes.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"keys":[{"kty":"OKP","crv":"Ed25519","x":%q}]}`, base64.RawURLEncoding.EncodeToString(key))
	})
	issuer := httptest.NewServer(routes)
	t.Cleanup(issuer.Close)
	return newAuthenticator(config.Auth{Enabled: true, Method: "oauth", Audience: "flow", Issuer: issuer.URL}), issuer.URL
}

func TestJWTsFromAnIssuer(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	testkit.OK(t, err)
	_, otherKey, err := ed25519.GenerateKey(nil)
	testkit.OK(t, err)
	a, issuer := serveIssuer(t, `{"issuer":"http://HOST","jwks_uri":"http://HOST/keys"}`, public)
	ours := jwt.MapClaims{"iss": issuer}
	expectCaller(t, a, withJWT(t, jwt.SigningMethodEdDSA, private, ours), auth.Exposed, "jwt:ann")
	for r, reason := range map[*http.Request]string{
		withJWT(t, jwt.SigningMethodEdDSA, otherKey, ours):                                   "signed",
		withJWT(t, jwt.SigningMethodEdDSA, private, jwt.MapClaims{"iss": issuer + "/other"}): "issuer",
		withJWT(t, jwt.SigningMethodHS256, []byte(public), ours):                             "signed",
		withJWT(t, jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, ours):            "signed",
	} {
		expectRefusal(t, a, r, auth.Exposed, reason)
	}

	for _, metadata := range []string{
		`{"issuer":"http://HOST/other","jwks_uri":"http://HOST/keys"}`,
		`{"issuer":"http://HOST","jwks_uri":"ftp://HOST/keys"}`,
	} {
		a, issuer := serveIssuer(t, metadata, public)
		_, err := a.Authenticate(withJWT(t, jwt.SigningMethodEdDSA, private, jwt.MapClaims{"iss": issuer}), auth.Exposed)
		testkit.Fails(t, err, "its metadata must have")
		testkit.Equal(t, fault.From(err).Kind, fault.Unavailable)
	}
}
