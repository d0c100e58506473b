package daemon

import (
	"fmt"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
)

// prepareRuntimes makes the checks of the settings that need the catalog or the runtimes, and adds to the settings' warnings.
// apply switches to their runtimes.
func (p *parts) prepareRuntimes(c *config.Config) (apply func(), err error) {
	if err := p.pipeline.CheckToolsets(c.MCP.Toolsets); err != nil {
		return nil, fmt.Errorf("wrong setting: mcp.toolsets: %w", err)
	}
	c.Warnings = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Warnings, p.pipeline.UnmatchedPermissions(c.MCP.Auth)))))
	for _, hook := range c.Orchestrator.OnEvent {
		if err := fault.Problems(events.Filter(hook.Types).Problems()); err != nil {
			return nil, fmt.Errorf("wrong setting: orchestrator.onEvent: %w", err)
		}
	}
	if c.Fleet.Temporal.Address != "" && c.Orchestrator.Remote == "" && project.InRepository(p.project.Root) {
		return nil, fault.New(fault.Invalid, "wrong setting: workers share a git repository only through a remote, so fleet.temporal needs orchestrator.remote, such as origin")
	}
	return p.runtimes.Prepare(c)
}

// checkSettings serves config/validate.
func (p *parts) checkSettings(c *config.Config) error {
	_, err := p.prepareRuntimes(c)
	return err
}

// prepareSettings checks settings, and returns the function that puts them in force.
func (d *Daemon) prepareSettings(c *config.Config) (apply func(), err error) {
	applyRuntimes, err := d.prepareRuntimes(c)
	if err != nil {
		return nil, err
	}
	return func() {
		applyRuntimes()
		_ = d.logLevel.UnmarshalText([]byte(c.Logging.Level)) // the schema allows only valid levels
		d.settings.Set(c)
		for _, warning := range c.Warnings {
			d.log.Warn(warning)
		}
	}, nil
}

// needsRestart reports whether a setting is read only when the daemon starts.
func needsRestart(key string) bool {
	return strings.HasPrefix(key, "fleet.") || slices.Contains([]string{
		"mcp.transport", "mcp.host", "mcp.port", "mcp.tlsEnabled", "mcp.tlsCertFile", "mcp.tlsKeyFile", "logging.format", "logging.destination", "store.url",
	}, key)
}

// reconfigure is tools.ConfigTools.Reconfigure. Whatever can fail is done before the settings are saved and applied.
func (d *Daemon) reconfigure(next func() (*config.Config, func() error, error), relisten bool) (applied, waiting []string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	c, save, err := next()
	if err != nil {
		return nil, nil, err
	}
	if err := d.checkHeld(c); err != nil {
		return nil, nil, err
	}
	if d.topology.Distributed() && c.Orchestrator.Remote != d.startedWith.Orchestrator.Remote {
		return nil, nil, fault.New(fault.Invalid, "orchestrator.remote cannot change while other machines may be using it; run `claude-flow restart`")
	}
	apply, err := d.prepareSettings(c)
	if err != nil {
		return nil, nil, err
	}
	var moved *listener
	if relisten && d.public != nil && d.public.settings.Port != c.MCP.Port && d.stopping.Err() == nil {
		settings := d.public.settings
		settings.Port = c.MCP.Port
		if moved, err = d.listenPublic(settings); err != nil {
			return nil, nil, err
		}
	}
	if err := save(); err != nil {
		if moved != nil {
			d.retiring.Go(moved.close)
		}
		return nil, nil, err
	}
	if moved != nil {
		d.retiring.Go(d.public.close) // in the background, since this call may have come through the old listener
		d.public = moved
		d.startedWith.MCP.Port = c.MCP.Port
	}
	applied = config.ChangedKeys(d.settings.Get(), c)
	waiting = slices.DeleteFunc(config.ChangedKeys(&d.startedWith, c), func(key string) bool { return !needsRestart(key) })
	applied = slices.DeleteFunc(applied, func(key string) bool { return slices.Contains(waiting, key) })
	apply()
	d.log.Info("settings changed", zap.Strings("keys", applied))
	if d.stopping.Err() == nil {
		err = d.publish()
	}
	return applied, waiting, err
}
