package deliver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/forge"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// openTimeout bounds finding out what a forge is, since a caller may be waiting to create a task.
const openTimeout = 15 * time.Second

// ForgeRemote returns the remote on which pull requests are opened.
func ForgeRemote(settings *config.Config) string {
	return cmp.Or(settings.Orchestrator.Remote, "origin")
}

// Forges holds the daemon's clients of forges, and so their tokens. Set its exported fields first.
type Forges struct {
	Repo     *checkout.Repo
	Settings *config.Live
	Environ  []string

	// open has a forge.Forge by address.
	open sync.Map
}

// Get returns the forge of a remote, or of ForgeRemote if that is empty.
func (f *Forges) Get(ctx context.Context, remote string) (forge.Forge, error) {
	settings := f.Settings.Get()
	remote = cmp.Or(remote, ForgeRemote(settings))
	url, err := f.Repo.RemoteURL(ctx, remote)
	if err != nil {
		return nil, errors.Join(ctx.Err(), refusal{fmt.Errorf("cannot find the remote %s; add it with `git remote add`, or name another in orchestrator.remote: %w", remote, err)})
	}
	key := url + " " + settings.Orchestrator.ForgeURL
	if known, ok := f.open.Load(key); ok {
		return known.(forge.Forge), nil
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	opened, err := forge.Open(ctx, forge.Options{Remote: url, URL: settings.Orchestrator.ForgeURL, Environ: f.Environ})
	if err != nil {
		return nil, err
	}
	f.open.Store(key, opened)
	return opened, nil
}

// Forget makes the next Get look for a token again, since the user may have signed in anew.
func (f *Forges) Forget() { f.open.Clear() }

// Login is a checkout.Repo's Login.
func (f *Forges) Login(ctx context.Context) (login checkout.Login, err error) {
	opened, err := f.Get(ctx, "")
	if err == nil {
		login.URL, login.User, login.Password = opened.Credentials()
	}
	return login, err
}

// refusal is a forge.ErrRefused in other words.
type refusal struct{ error }

func (refusal) Is(target error) bool { return target == forge.ErrRefused }
