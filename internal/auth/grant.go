package auth

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
)

// AccessTokenFile is the file of the state folder that has Authenticator.GeneratedToken.
const AccessTokenFile = "access-token"

// Grant is stored with work that goes on in a caller's name, such as a watch, so that the work stops with the caller's rights.
// The zero value never ends, and is for the daemon's own user.
type Grant struct {
	Caller string `json:"caller,omitempty"`
	// Method is that of mcp.auth, or AccessTokenFile. Digest stands for the token or password, or for who signs a JWT.
	Method  string    `json:"method,omitempty"`
	Digest  string    `json:"digest,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
	// Needs are the permissions that the caller must keep.
	Needs []string `json:"needs,omitempty"`
}

// Grant returns one for those of some permissions that c has.
func (c *Caller) Grant(permissions ...string) Grant {
	g := c.grant
	g.Caller, g.Needs = cmp.Or(g.Caller, c.Name), slices.DeleteFunc(slices.Clone(permissions), func(p string) bool { return !c.Can(p) })
	return g
}

// Renewable returns g for work that is meant to outlast a JWT, whose holder gets new ones from its issuer.
func (g Grant) Renewable() Grant {
	if g.Method == "oauth" {
		g.Expires = time.Time{}
	}
	return g
}

// Check returns an error if the caller's credential has expired, is no longer accepted, or has lost a permission.
func (g Grant) Check(settings config.Auth, p project.Project, now time.Time) error {
	if !g.Expires.IsZero() && now.After(g.Expires) {
		return fmt.Errorf("the sign-in of its creator, %s, has expired", g.Caller)
	}
	allow, accepted := g.permissions(settings, p)
	if !accepted {
		return fmt.Errorf("the credential of its creator, %s, has been removed or changed", g.Caller)
	}
	for _, need := range g.Needs {
		if !(&Caller{allow: allow}).Can(need) {
			return fmt.Errorf("its creator, %s, no longer has the permission %s", g.Caller, need)
		}
	}
	return nil
}

// permissions returns those that the credential has now.
func (g Grant) permissions(settings config.Auth, p project.Project) (allow []string, accepted bool) {
	switch {
	case g.Method == "":
		return g.Needs, true
	case g.Method == AccessTokenFile:
		token, _ := os.ReadFile(p.File(AccessTokenFile)) // to delete it revokes it
		return g.Needs, !settings.Enabled && store.Hash(strings.TrimSpace(string(token))) == g.Digest
	case !settings.Enabled || cmp.Or(settings.Method, "token") != g.Method:
		return nil, false
	case g.Method == "oauth":
		return g.Needs, signerOf(settings) == g.Digest
	}
	for _, user := range settings.Users {
		if g.Method == "basic" && user.Username == g.Caller && passwordDigest(user) == g.Digest {
			return user.Permissions, true
		}
	}
	for _, token := range settings.Tokens {
		if store.Hash(token.Token) == g.Digest {
			return token.Permissions, true
		}
	}
	return nil, false
}

func signerOf(settings config.Auth) string {
	return store.Hash(settings.Issuer + "\n" + settings.Audience + "\n" + settings.JWTSecret)
}
