package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
)

// Options say which repository to open.
type Options struct {
	// Remote is the git remote's URL: https, http, ssh:// or scp-like.
	Remote string
	// URL is the forge's web address. Only a remote that does not tell it needs one, such as an ssh alias.
	URL string
	// Environ is where the token is looked for. It is also the environment of gh, and has its PATH.
	Environ []string
}

// Open finds the forge and the token for a remote, and checks that the token reaches the repository.
func Open(ctx context.Context, o Options) (Forge, error) {
	return open(ctx, o, http.DefaultTransport)
}

func open(ctx context.Context, o Options, network http.RoundTripper) (Forge, error) {
	at, err := locate(o.Remote, o.URL)
	if err != nil {
		return nil, err
	}
	k, err := detect(ctx, network, at.web)
	if err != nil {
		return nil, fmt.Errorf("finding out which forge is at %s: %w", at.web, err)
	}
	t, err := findToken(ctx, o.Environ, k, at.web)
	if err != nil {
		return nil, tokenError{err}
	}
	api, openDriver := at.web, openGitea
	switch k {
	case githubCloud:
		api, openDriver = &url.URL{Scheme: "https", Host: "api." + at.web.Host, Path: "/"}, openGitHub
	case githubServer:
		api, openDriver = at.web.JoinPath("api/v3/"), openGitHub
	}
	r := &repository{location: at, api: api, transport: &transport{network: network, origin: origin(api), token: t}}
	if r.driver, err = openDriver(ctx, r); err != nil {
		return nil, r.explain(err, "reaching %s with the token from %s", at.web.JoinPath(at.owner, at.name), t.source)
	}
	return r, nil
}
