package auth_test

import (
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func ownersPage() *auth.Caller {
	maker, _ := auth.Owner().DashboardGrant()
	return auth.Dashboard("page", maker, time.Time{}, config.Auth{}, project.Project{})
}

func TestWorkThatAPageStartsEndsWithTheMakerOfItsLink(t *testing.T) {
	p, now := project.Project{}, time.Now()
	settings := config.Auth{Enabled: true, Method: "basic", Users: []config.User{{Username: "ann", Password: "pw", Permissions: []string{"*"}}}}
	login := withBearer("")
	login.SetBasicAuth("ann", "pw")
	ann, err := newAuthenticator(settings).Authenticate(login, auth.Exposed)
	testkit.OK(t, err)
	maker, err := ann.DashboardGrant()
	testkit.OK(t, err)

	watch := auth.Dashboard("page", maker, now.Add(time.Hour), settings, p).Grant("tasks.create")
	testkit.OK(t, watch.Check(settings, p, now))
	testkit.Fails(t, watch.Check(settings, p, now.Add(2*time.Hour)), "expired")
	settings.Users = nil
	testkit.Fails(t, watch.Check(settings, p, now), "ann, has been removed")
}
