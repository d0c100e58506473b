package forge

import (
	"context"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/text"
)

// TokenVariables lists every variable that Open may take a token from.
var TokenVariables = []string{
	"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITEA_TOKEN", "FORGEJO_TOKEN",
}

// token is a secret, with the name of the variable or command that gave it.
type token struct{ secret, source string }

// environ is a list of NAME=value. The last of a name counts.
type environ []string

func (e environ) get(name string) string { return strings.TrimSpace(text.Getenv(e, name)) }

// host returns the host[:port] in a variable that has a host or a URL.
func (e environ) host(name string) string {
	value := e.get(name)
	if !strings.Contains(value, "://") {
		value = "https://" + value
	}
	parsed, err := url.Parse(value)
	if err != nil {
		return "another host"
	}
	return hostOf(parsed)
}

func hostOf(u *url.URL) string {
	return cloudHost(strings.TrimPrefix(origin(u), u.Scheme+"://"))
}

// variablesFor returns, best first, the variables whose tokens are meant for a host. If some are meant for another, the note says so.
func (e environ) variablesFor(k kind, host string) (names []string, note string) {
	var namesThis bool
	var other, otherBy string
	for _, name := range []string{"GITHUB_SERVER_URL", "GH_HOST"} {
		if named := e.host(name); named == host {
			namesThis = true
		} else if named != "" {
			other, otherBy = named, name
		}
	}
	general, enterprise := []string{"GH_TOKEN", "GITHUB_TOKEN"}, []string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}
	switch {
	case k == giteaServer:
		return []string{"GITEA_TOKEN", "FORGEJO_TOKEN"}, ""
	case k == forgejo:
		return []string{"FORGEJO_TOKEN", "GITEA_TOKEN"}, ""
	case k == githubCloud && (namesThis || other == ""):
		return general, ""
	case k == githubServer && namesThis:
		return slices.Concat(enterprise, general), ""
	case k == githubServer && (other == "" || isGitHubCloud(other)):
		return enterprise, ""
	case k == githubServer:
		general = enterprise
	}
	return nil, fmt.Sprintf("%s names %s, so %s is taken to be for that host", otherBy, other, general[0])
}

// findToken returns the token for a forge.
func findToken(ctx context.Context, e environ, k kind, web *url.URL) (token, error) {
	host := hostOf(web)
	names, note := e.variablesFor(k, host)
	for _, name := range names {
		if secret := e.get(name); secret != "" {
			return checked(token{secret, name})
		}
	}
	if k == giteaServer || k == forgejo {
		return token{}, refuse("there is no token for %s at %s: set %s", k, host, names[0])
	}
	secret, err := askGH(ctx, e, host)
	switch {
	case err != nil:
		return token{}, err
	case secret != "":
		return checked(token{secret, "gh auth token"})
	case note != "":
		return token{}, refuse("there is no token for %s: %s. Change that, or run gh auth login --hostname %[1]s", host, note)
	}
	return token{}, refuse("there is no token for %s: set %s, or run gh auth login --hostname %[1]s", host, names[0])
}

func checked(t token) (token, error) {
	if strings.ContainsFunc(t.secret, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return token{}, refuse("the token from %s has a space or another character that no token has", t.source)
	}
	return t, nil
}

// askGH returns the token of gh's login to a host, or "" if there is no gh or no login.
func askGH(ctx context.Context, e environ, host string) (string, error) {
	for _, dir := range filepath.SplitList(e.get("PATH")) {
		program, err := exec.LookPath(filepath.Join(dir, "gh"))
		if err != nil || !filepath.IsAbs(dir) { // a relative folder could be in a repository
			continue
		}
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		command := exec.CommandContext(ctx, program, "auth", "token", "--hostname", host)
		command.WaitDelay = time.Second
		// Given these variables, gh would answer with a token that is meant for another host.
		command.Env = slices.DeleteFunc(slices.Clone(e), func(variable string) bool {
			name, _, _ := strings.Cut(variable, "=")
			return slices.Contains(TokenVariables, name)
		})
		out, err := command.Output()
		if err == nil {
			return strings.TrimSpace(string(out)), nil
		}
		if ctx.Err() != nil {
			return "", fmt.Errorf("asking gh for a token: %w", ctx.Err())
		}
		break
	}
	return "", nil
}
