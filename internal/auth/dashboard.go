package auth

import (
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/project"
)

// DashboardName is the name of every dashboard as a caller, and the subject of events about them.
const DashboardName = "dashboard"

// DashboardGrant returns what a link to the dashboard records of its maker, or an error if c may not make one.
func (c *Caller) DashboardGrant() (Grant, error) {
	if err := c.requireLinkPermissions(); err != nil {
		return Grant{}, err
	}
	// Every kind of caller that is denied something lacks one of the required permissions, so the patterns say all that c may do.
	maker := c.grant
	maker.Caller, maker.Needs = c.Name, slices.Clone(c.allow)
	return maker, nil
}

func (c *Caller) requireLinkPermissions() error {
	for _, permission := range []string{"admin.system", Exec, "approvals.decide"} {
		if err := c.Require(permission, "a link to the dashboard"); err != nil {
			return err
		}
	}
	return nil
}

// Dashboard is a page that a person has opened by a one-time link, with the permissions that the link's maker has now.
// It is nil once the maker's credential could not make a link.
func Dashboard(identity string, maker Grant, expires time.Time, settings config.Auth, p project.Project) *Caller {
	allow, accepted := maker.permissions(settings, p)
	if !accepted || (&Caller{allow: allow}).requireLinkPermissions() != nil {
		return nil
	}
	maker.Expires = expires
	return &Caller{
		Name: DashboardName, allow: allow, deny: []string{"admin.*", "fleet.work"}, DeniedToolset: "terminal",
		identity: identity, expires: expires, grant: maker,
	}
}
