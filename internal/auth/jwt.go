package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/golang-jwt/jwt/v5"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
)

// Scopes returns the OAuth scopes that a client should ask for.
func Scopes() []string { return []string{scopeRead, scopeExecute} }

var (
	secretAlgorithms = []string{"HS256", "HS384", "HS512"}
	keyAlgorithms    = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}
)

type claims struct {
	jwt.RegisteredClaims
	// Issuers write scopes in either claim, as a list or with spaces between.
	Scope    jwt.ClaimStrings `json:"scope"`
	Scp      jwt.ClaimStrings `json:"scp"`
	ClientID string           `json:"client_id"`
}

func (g *Gate) byJWT(ctx context.Context, settings config.Auth, bearer string) (*Caller, error) {
	if bearer == "" {
		return nil, refuse(`send an access token as "Authorization: Bearer TOKEN"`)
	}
	var c claims
	if err := g.verify(ctx, settings, bearer, &c); err != nil {
		return nil, err
	}
	rules := []jwt.ParserOption{jwt.WithExpirationRequired(), jwt.WithIssuer(settings.Issuer)}
	if settings.Audience != "" {
		rules = append(rules, jwt.WithAudience(settings.Audience))
	}
	switch err := jwt.NewValidator(rules...).Validate(c); {
	case errors.Is(err, jwt.ErrTokenExpired):
		return nil, refuse("the token has expired")
	case errors.Is(err, jwt.ErrTokenInvalidAudience), settings.Audience == "" && len(c.Audience) > 0:
		return nil, refuse("the token's audience is not mcp.auth.audience")
	case err != nil:
		return nil, refuse("the token is not valid here: " + strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	scopes := strings.Fields(strings.Join(slices.Concat(c.Scope, c.Scp), " "))
	slices.Sort(scopes)
	// The prefix keeps a subject from passing for one of the daemon's own callers.
	return &Caller{Name: "jwt:" + cmp.Or(c.Subject, c.ClientID), allow: scopes, expires: c.ExpiresAt.Time}, nil
}

// verify checks the signature, with the secret if there is one and else with the issuer's keys, and never with both.
func (g *Gate) verify(ctx context.Context, settings config.Auth, bearer string, c *claims) error {
	badSignature := refuse("the token is not a JWT that is signed as mcp.auth demands")
	if settings.JWTSecret != "" {
		secret := func(*jwt.Token) (any, error) { return []byte(settings.JWTSecret), nil }
		if _, err := jwt.ParseWithClaims(bearer, c, secret, jwt.WithValidMethods(secretAlgorithms), jwt.WithoutClaimsValidation()); err != nil {
			return badSignature
		}
		return nil
	}
	token, _, err := jwt.NewParser().ParseUnverified(bearer, c)
	if err != nil || !slices.Contains(keyAlgorithms, token.Method.Alg()) {
		return badSignature
	}
	keys, err := g.keys.of(ctx, settings.Issuer)
	if err != nil {
		return fault.New(fault.Unavailable, "cannot get the keys of mcp.auth.issuer: %v", err)
	}
	if _, err := keys.VerifySignature(ctx, bearer); err != nil {
		return badSignature
	}
	return nil
}

// issuerKeys finds an issuer's key set when it is first needed, so an issuer that is down cannot stop the daemon from starting.
type issuerKeys struct {
	mu     sync.Mutex // guards the fields below
	issuer string
	keys   oidc.KeySet
}

func (k *issuerKeys) of(ctx context.Context, issuer string) (oidc.KeySet, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.issuer == issuer {
		return k.keys, nil
	}
	client := &http.Client{Timeout: 10 * time.Second}
	address, err := discoverKeys(ctx, client, issuer)
	if err != nil {
		return nil, err
	}
	k.issuer, k.keys = issuer, oidc.NewRemoteKeySet(oidc.ClientContext(context.Background(), client), address)
	return k.keys, nil
}

// discoverKeys reads an issuer's metadata, which OpenID Connect and RFC 8414 put in different places.
func discoverKeys(ctx context.Context, client *http.Client, issuer string) (string, error) {
	u, err := url.Parse(strings.TrimSuffix(issuer, "/"))
	if err != nil {
		return "", err
	}
	for _, path := range []string{u.Path + "/.well-known/openid-configuration", "/.well-known/oauth-authorization-server" + u.Path} {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.Scheme+"://"+u.Host+path, nil)
		if err != nil {
			return "", err
		}
		response, err := client.Do(request)
		if err != nil {
			return "", err
		}
		var metadata struct {
			Issuer string `json:"issuer"`
			Keys   string `json:"jwks_uri"`
		}
		err = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&metadata)
		response.Body.Close()
		if err == nil && metadata.Issuer == issuer && metadata.Keys != "" {
			return metadata.Keys, nil
		}
	}
	return "", errors.New("it publishes no metadata with a jwks_uri under exactly that issuer name")
}
