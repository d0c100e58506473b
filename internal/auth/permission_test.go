package auth_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestWhatEachCallerMayDo(t *testing.T) {
	all := strings.Fields("tasks.list tasks.create tasks.progress memory.read exec admin.config approvals.decide fleet.work")
	granted := func(permissions ...string) *auth.Caller { return auth.Schedule("s", permissions) }
	const unprivileged = "tasks.list tasks.create tasks.progress memory.read"
	for caller, want := range map[*auth.Caller]string{
		auth.Owner():               strings.Join(all, " "),
		auth.Owner().OverStdio():   unprivileged + " exec admin.config fleet.work",
		ownersPage():               unprivileged + " exec approvals.decide",
		auth.Attempt("t", "a", ""): "tasks.create tasks.progress memory.read",
		auth.From(t.Context()):     "",
		granted("tools:read"):      "tasks.list memory.read",
		granted("tools:execute"):   "tasks.create tasks.progress",
		granted("tasks.*"):         "tasks.list tasks.create tasks.progress",
		granted("tasks"):           "",
		granted("tasks.work"):      "tasks.progress",
		granted("memory.query"):    "memory.read",
		expectCaller(t, newAuthenticator(config.Auth{}), withBearer(""), auth.Loopback, "anonymous"): unprivileged,
	} {
		got := slices.DeleteFunc(slices.Clone(all), func(permission string) bool { return !caller.Can(permission) })
		testkit.Equal(t, strings.Join(got, " "), want)
		testkit.Equal(t, caller.Can(auth.Anyone), true)
	}
}

func TestARefusalNamesThePermissionAndARemedy(t *testing.T) {
	a := newAuthenticator(config.Auth{})
	for _, c := range []struct{ token, name, permission, remedy string }{
		{"cfa_live", "task_1", "exec", "a running task's token"},
		{"cfd_live", "dashboard", "admin.config", "the dashboard does not have it"},
		{"", "anonymous", "exec", "without --url"},
		{"", "anonymous", "approvals.decide", "a person decides"},
	} {
		err := expectCaller(t, a, withBearer(c.token), auth.Loopback, c.name).Require(c.permission, "this")
		testkit.Fails(t, err, strconv.Quote(c.permission), c.remedy)
		testkit.Equal(t, fault.From(err).Kind, fault.Forbidden)
	}
}
