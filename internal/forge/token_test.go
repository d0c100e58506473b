package forge

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestFindToken(t *testing.T) {
	// This gh gives away any token that it is passed, as the real one would.
	bin := t.TempDir()
	testkit.Write(t, bin, "gh", "#!/bin/sh\n[ -n \"$LOGIN\" ] || exit 1\necho \"$GH_TOKEN$GH_ENTERPRISE_TOKEN$1-$2$3-$4\"\n")
	const all = "GH_TOKEN=gh GITHUB_TOKEN=github GH_ENTERPRISE_TOKEN=ghe GITHUB_ENTERPRISE_TOKEN=githube GITEA_TOKEN=gitea FORGEJO_TOKEN=forgejo "
	for _, variable := range strings.Fields(all) {
		name, _, _ := strings.Cut(variable, "=")
		testkit.Equal(t, slices.Contains(TokenVariables, name), true)
	}

	for _, c := range []struct {
		kind                       kind
		host, environ, token, says string
	}{
		{githubCloud, "github.com", all, "gh", ""},
		{githubCloud, "github.com", all + "GH_TOKEN=", "github", ""},
		{githubCloud, "github.com", all + "GITHUB_SERVER_URL=https://github.com", "gh", ""},
		{githubCloud, "corp.ghe.com", all, "gh", ""},
		{githubCloud, "github.com", all + "GH_TOKEN= GITHUB_TOKEN=", "", "set GH_TOKEN"},
		{githubCloud, "github.com", "LOGIN=1", "auth-token--hostname-github.com", ""},
		{githubCloud, "github.com", all + "GH_HOST=git.test", "", "GH_HOST names git.test, so GH_TOKEN is taken to be for that host"},
		{githubCloud, "corp.ghe.com", all + "GITHUB_SERVER_URL=https://github.com", "", "GITHUB_SERVER_URL names github.com"},
		{githubCloud, "github.com", all + "GH_HOST=git.test LOGIN=1", "auth-token--hostname-github.com", ""},
		{githubCloud, "github.com", "GH_TOKEN=two\x01parts", "", "the token from GH_TOKEN has"},

		{githubServer, "git.test", all, "ghe", ""},
		{githubServer, "git.test", all + "GH_ENTERPRISE_TOKEN=", "githube", ""},
		{githubServer, "git.test", all + "GITHUB_SERVER_URL=https://github.com", "ghe", ""},
		{githubServer, "git.test", "GH_TOKEN=gh GITHUB_TOKEN=github GITEA_TOKEN=gitea", "", "set GH_ENTERPRISE_TOKEN"},
		{githubServer, "git.test", "GH_TOKEN=gh GH_HOST=Git.test", "gh", ""},
		{githubServer, "git.test", "GITHUB_TOKEN=github GITHUB_SERVER_URL=https://git.test:443/", "github", ""},
		{githubServer, "git.test:8443", "GH_TOKEN=gh GH_HOST=git.test", "", "GH_HOST names git.test"},
		{githubServer, "git.test", all + "GH_HOST=other.test", "", "so GH_ENTERPRISE_TOKEN is taken"},
		{githubServer, "git.test", "GH_TOKEN=gh LOGIN=1", "auth-token--hostname-git.test", ""},

		{giteaServer, "git.test", all, "gitea", ""},
		{giteaServer, "git.test", "FORGEJO_TOKEN=forgejo", "forgejo", ""},
		{giteaServer, "git.test", "GH_TOKEN=gh GH_ENTERPRISE_TOKEN=ghe GH_HOST=git.test LOGIN=1", "", "set GITEA_TOKEN"},
		{forgejo, "git.test", all, "forgejo", ""},
		{forgejo, "git.test", "", "", "set FORGEJO_TOKEN"},
	} {
		t.Run(c.host+" "+strings.Replace(c.environ, all, "all ", 1), func(t *testing.T) {
			found, err := findToken(t.Context(), append(strings.Fields(c.environ), "PATH="+bin), c.kind, &url.URL{Scheme: "https", Host: c.host})
			testkit.Equal(t, found.secret, c.token)
			if c.says == "" {
				testkit.OK(t, err)
				return
			}
			testkit.Fails(t, err, c.says)
			testkit.Equal(t, errors.Is(err, ErrRefused), true)
		})
	}
}
