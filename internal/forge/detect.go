package forge

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// kind is the product that a host runs. The value is its name.
type kind string

const (
	githubCloud  kind = "GitHub"
	githubServer kind = "GitHub Enterprise Server"
	giteaServer  kind = "Gitea"
	forgejo      kind = "Forgejo"
)

// probeReply is what a host answers without a token.
type probeReply struct {
	status int
	header http.Header

	Version          string `json:"version"`
	InstalledVersion string `json:"installed_version"`
	Message          string `json:"message"`
}

func (r probeReply) fromGitHub() bool {
	return r.header.Get("X-GitHub-Enterprise-Version") != "" || r.header.Get("X-GitHub-Request-Id") != "" || r.InstalledVersion != ""
}

// fromGitea is also true of an instance that tells its version only to those who have signed in.
func (r probeReply) fromGitea() bool {
	return r.status == http.StatusOK && r.Version != "" || r.status == http.StatusForbidden && strings.Contains(r.Message, "signed in user")
}

// detect finds out what a host runs. It sends no token, since which one may be sent depends on the answer.
func detect(ctx context.Context, network http.RoundTripper, web *url.URL) (kind, error) {
	if isGitHubCloud(web.Host) {
		return githubCloud, nil
	}
	meta, err := probe(ctx, network, web.JoinPath("api/v3/meta"))
	if err != nil {
		return "", err
	}
	if meta.fromGitHub() {
		return githubServer, nil
	}
	version, err := probe(ctx, network, web.JoinPath("api/v1/version"))
	if err != nil {
		return "", err
	}
	if version.fromGitea() {
		own, err := probe(ctx, network, web.JoinPath("api/forgejo/v1/version"))
		if err != nil {
			return "", err
		}
		if own.fromGitea() {
			return forgejo, nil
		}
		return giteaServer, nil
	}
	for _, reply := range []probeReply{version, meta} {
		if wait, limited := rateLimit(reply.status, reply.header, reply.Message, time.Minute); limited {
			return "", &RateLimitError{Until: time.Now().Add(wait)}
		}
		if reply.status >= http.StatusInternalServerError || reply.status == http.StatusRequestTimeout {
			return "", &statusError{status: reply.status}
		}
	}
	if to, err := web.Parse(version.header.Get("Location")); err == nil && origin(to) != origin(web) {
		return "", refuse("it redirects to %s; if the forge is there, set orchestrator.forgeUrl to that", origin(to))
	}
	return "", refuse("it does not answer as GitHub, Gitea or Forgejo does; if the forge is at another address, set orchestrator.forgeUrl")
}

// probe follows no redirect, since another host's answer would say nothing about this one.
func probe(ctx context.Context, network http.RoundTripper, address *url.URL) (probeReply, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return probeReply{}, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", userAgent)
	response, err := network.RoundTrip(request)
	if err != nil {
		return probeReply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if err != nil {
		return probeReply{}, fmt.Errorf("reading the reply: %w", err)
	}
	reply := probeReply{status: response.StatusCode, header: response.Header}
	_ = json.Unmarshal(body, &reply) // any other body leaves the fields empty
	return reply, nil
}
