package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/orchestrator/daemon"
)

// storeURL returns store.url. No other setting is read, so that a wrong one does not stand in the way of a backup.
func (a *app) storeURL(p project.Project) (string, error) {
	sources := a.sources(p)
	if err := sources.Trust.CheckState(); err != nil {
		return "", err
	}
	sources.Only = []string{"store"}
	settings, err := config.Load(sources)
	if err != nil {
		return "", err
	}
	return settings.Store.URL, settings.Held.Err()
}

func (a *app) sources(p project.Project) config.Sources {
	return daemon.Sources(p, a.configFile, os.Environ())
}

// settings loads the settings that a daemon started from here would have.
func (a *app) settings(ctx context.Context) (project.Project, *config.Config, error) {
	p, err := a.project(ctx)
	if err != nil {
		return p, nil, err
	}
	settings, err := config.Load(a.sources(p))
	return p, settings, err
}

// useDaemonSettings makes this command read the daemon's settings file, unless --config names one.
func (a *app) useDaemonSettings(p project.Project, d *project.Daemon) {
	if d != nil && d.Config != filepath.Join(p.Root, project.SettingsFile) {
		a.configFile = cmp.Or(a.configFile, d.Config)
	}
}
