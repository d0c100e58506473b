package daemon

import (
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/trust"
	"github.com/claudeflow/claude-flow/mcp/gateway"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// Sources returns where a project's settings come from, with the guard of those, the gateway's files and git's. file is empty for the default one.
func Sources(p project.Project, file string, environ []string) config.Sources {
	sources := config.Sources{Root: p.Root, File: file, Environ: environ}
	sources.Trust = &trust.Guard{Project: p, Environ: environ, Files: func(view trust.View) []string {
		paths, getenv := sources.GuardedFiles(view)
		return slices.Concat(paths, gateway.GuardedFiles(p.Root, view, getenv), checkout.GuardedFiles(p.Root))
	}}
	return sources
}

// checkHeld refuses new settings with which work would run while some that the project has are not in force.
func (d *Daemon) checkHeld(next *config.Config) error {
	held := d.settings.Get().Held
	switch {
	case next.Held != nil && next.Held != held: // config/update keeps what was held
		return next.Held.Err()
	case next.Held == nil && held.ErrFor("store.", "fleet.") != nil:
		return fault.New(fault.Conflict, "%s can now take effect, but only as the daemon starts; run `claude-flow restart`", strings.Join(held.Files, " and "))
	}
	return nil
}

// held says what waits for the project to be trusted.
func (d *Daemon) held() (reasons []string) {
	for _, refusal := range tools.Refusals(d.settings.Get(), d.gateway) {
		reasons = append(reasons, refusal.Error())
	}
	return reasons
}

// publishHeld tells local clients what is held back, after the gateway has read its files again.
func (d *Daemon) publishHeld() {
	d.mu.Lock()
	defer d.mu.Unlock()
	held := d.held()
	if d.published.PID == 0 || d.stopping.Err() != nil || slices.Equal(held, d.published.Held) {
		return
	}
	d.published.Held = held
	if err := d.lock.Announce(d.published); err != nil {
		d.log.Warn("cannot tell clients what waits for trust", zap.Error(err))
	}
}
