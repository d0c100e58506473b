package forge

import (
	"context"
	"errors"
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

// TokenVariables lists every variable that Open may take a token from.
var TokenVariables = []string{
	"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITEA_TOKEN", "FORGEJO_TOKEN",
}

// Open finds the forge and the token for a remote, and checks that the token reaches the repository.
func Open(context.Context, Options) (Forge, error) {
	return nil, errors.ErrUnsupported
}
