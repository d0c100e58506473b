package cli

import (
	"context"
	"errors"
	"io/fs"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/orchestrator/daemon"
)

// caller is a daemon's client, or the reader of what the last daemon saved.
type caller interface {
	Call(ctx context.Context, method string, params, result any) error
}

// withDaemonOrStore calls use with the running daemon, or else with the saved state. It starts no daemon.
// noDaemon says why no daemon answered, if none did.
func (a *app) withDaemonOrStore(ctx context.Context, use func(caller) error) (noDaemon, err error) {
	noDaemon = a.withClient(ctx, false, func(client *mcp.Client) error { return use(client) })
	if !errors.Is(noDaemon, errNoDaemon) && !errors.Is(noDaemon, errCrashed) {
		return nil, noDaemon
	}
	p, settings, err := a.settings(ctx)
	if err != nil {
		return noDaemon, err
	}
	db, err := readStore(ctx, p, settings)
	if errors.Is(err, fs.ErrNotExist) {
		if env, err := a.localEnvironment(ctx, p, settings); err == nil {
			warn(env.Untrusted...)
		}
		return noDaemon, noDaemon
	} else if err != nil {
		return noDaemon, err
	}
	defer db.Close()
	saved, err := daemon.NewOffline(p, a.sources(p), settings, db)
	if err != nil {
		return noDaemon, err
	}
	return noDaemon, use(saved)
}

// readStore opens the project's store without changing it. The error is fs.ErrNotExist if no daemon has made one.
func readStore(ctx context.Context, p project.Project, settings *config.Config) (*store.DB, error) {
	if settings.Store.URL != "" {
		return store.OpenPostgresReadOnly(ctx, settings.Store.URL)
	} else if err := p.CheckStore(""); err != nil {
		return nil, err
	}
	return store.OpenReadOnly(ctx, p.File(project.Database))
}
