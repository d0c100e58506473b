package auth

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
)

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

func (a *Authenticator) byJWT(ctx context.Context, settings config.Auth, bearer string) (*Caller, error) {
	if bearer == "" {
		return nil, authError(`send an access token as "Authorization: Bearer TOKEN"`)
	}
	var c claims
	if err := a.verify(ctx, settings, bearer, &c); err != nil {
		return nil, err
	}
	rules := []jwt.ParserOption{jwt.WithExpirationRequired(), jwt.WithIssuer(settings.Issuer)}
	if settings.Audience != "" {
		rules = append(rules, jwt.WithAudience(settings.Audience))
	}
	switch err := jwt.NewValidator(rules...).Validate(c); {
	case errors.Is(err, jwt.ErrTokenExpired):
		return nil, authError("the token has expired")
	case errors.Is(err, jwt.ErrTokenInvalidAudience), settings.Audience == "" && len(c.Audience) > 0:
		return nil, authError("the token's audience is not mcp.auth.audience")
	case err != nil:
		return nil, authError("the token is not valid here: " + strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	scopes := strings.Fields(strings.Join(slices.Concat(c.Scope, c.Scp), " "))
	slices.Sort(scopes)
	grant := Grant{Method: "oauth", Digest: signerOf(settings), Expires: c.ExpiresAt.Time}
	// The prefix keeps a subject from passing for one of the daemon's own callers.
	return &Caller{Name: "jwt:" + cmp.Or(c.Subject, c.ClientID), allow: scopes, expires: c.ExpiresAt.Time, grant: grant}, nil
}

// verify checks the signature with the secret if there is one, and else with the issuer's keys, never with both.
func (a *Authenticator) verify(ctx context.Context, settings config.Auth, bearer string, c *claims) error {
	var fetchErr error
	signedWith := func(algorithms []string, keys jwt.Keyfunc) bool {
		_, err := jwt.ParseWithClaims(bearer, c, keys, jwt.WithValidMethods(algorithms), jwt.WithoutClaimsValidation())
		return err == nil
	}
	issuerKeys := func(maxAge time.Duration) jwt.Keyfunc {
		return func(*jwt.Token) (keys any, err error) {
			keys, fetchErr = a.keys.get(ctx, settings.Issuer, maxAge)
			return keys, fetchErr
		}
	}
	switch {
	case settings.JWTSecret != "":
		if signedWith(secretAlgorithms, func(*jwt.Token) (any, error) { return []byte(settings.JWTSecret), nil }) {
			return nil
		}
	case signedWith(keyAlgorithms, issuerKeys(keyTTL)):
		return nil
	case signedWith(keyAlgorithms, issuerKeys(minFetchInterval)): // the issuer may have added a key
		return nil
	case fetchErr != nil:
		return fault.New(fault.Unavailable, "cannot get the keys of mcp.auth.issuer: %v", fetchErr)
	}
	return authError("the token is not a JWT that is signed as mcp.auth demands")
}
