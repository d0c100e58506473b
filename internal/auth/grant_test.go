package auth_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestAGrantEndsWithItsCredential(t *testing.T) {
	p, now := project.Project{State: t.TempDir()}, time.Now()
	testkit.Write(t, p.State, auth.AccessTokenFile, "generated\n")
	grantOf := func(settings config.Auth, r *http.Request) auth.Grant {
		t.Helper()
		caller, err := newAuthenticator(settings).Authenticate(r, auth.Exposed)
		testkit.OK(t, err)
		grant := caller.Grant("tasks.create", auth.Exec)
		testkit.OK(t, grant.Check(settings, p, now))
		return grant
	}
	withUser := func(name string) config.Auth {
		return config.Auth{Enabled: true, Method: "basic", Users: []config.User{{Username: name, Password: "pw", Permissions: []string{"*"}}}}
	}

	token := grantOf(tokenAuth("tasks.create"), withBearer("ci-token"))
	testkit.OK(t, token.Check(tokenAuth("tasks.*"), p, now))
	testkit.Fails(t, token.Check(tokenAuth("tasks.list"), p, now), "ci, no longer has the permission tasks.create")
	testkit.Fails(t, token.Check(withUser("ci"), p, now), "removed")

	login := withBearer("")
	login.SetBasicAuth("ann", "pw")
	testkit.Fails(t, grantOf(withUser("ann"), login).Check(withUser("bob"), p, now), "removed")
	newPassword := withUser("ann")
	newPassword.Users[0].Password = "another"
	testkit.Fails(t, grantOf(withUser("ann"), login).Check(newPassword, p, now), "changed")

	signed, rotated := grantOf(secretAuth, withJWT(t, jwt.SigningMethodHS256, []byte(jwtSecret), nil)), secretAuth
	rotated.JWTSecret += "2"
	testkit.Fails(t, signed.Check(secretAuth, p, now.Add(2*time.Hour)), "expired")
	testkit.OK(t, signed.Renewable().Check(secretAuth, p, now.Add(2*time.Hour)))
	testkit.Fails(t, signed.Check(rotated, p, now), "removed")

	generated := grantOf(config.Auth{}, withBearer("generated"))
	testkit.Write(t, p.State, auth.AccessTokenFile, "another\n")
	testkit.Fails(t, generated.Check(config.Auth{}, p, now), "removed")

	testkit.OK(t, grantOf(tokenAuth(), withBearer(ownerToken)).Check(config.Auth{}, p, now))
}
