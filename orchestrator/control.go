package orchestrator

import (
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
)

// control is the daemon as the tools may steer it. It is a type of its own to keep these methods out of the public API.
type control struct{ *Orchestrator }

func (o control) Stop(ifIdle, now bool) error {
	if ifIdle {
		if running := o.kit.Dispatcher.DrainIfIdle(); running > 0 {
			return fault.New(fault.Conflict, "the daemon has attempts running (%d); wait for them, or end it with `claude-flow stop`", running)
		}
	}
	if now {
		o.rush()
	}
	o.finish()
	return nil
}

// prepare returns the function that puts settings in force.
func (o *Orchestrator) prepare(c *config.Config) (apply func(), err error) {
	applyRuntimes, err := o.kit.Prepare(c)
	return func() {
		applyRuntimes()
		_ = o.level.UnmarshalText([]byte(c.Logging.Level)) // it is one of the schema's choices
		o.kit.Settings.Set(c)
		for _, warning := range c.Warnings {
			o.log.Warn(warning)
		}
	}, err
}

// fixed reports whether a setting is read only when the daemon starts.
func fixed(key string) bool {
	return strings.HasPrefix(key, "fleet.") || slices.Contains([]string{
		"mcp.transport", "mcp.host", "mcp.port", "mcp.tlsEnabled", "mcp.tlsCertFile", "mcp.tlsKeyFile", "logging.format", "logging.destination", "store.url",
	}, key)
}

func (o control) Reconfigure(next func() (*config.Config, func() error, error), relisten bool) (applied, waiting []string, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	c, save, err := next()
	if err != nil {
		return nil, nil, err
	}
	if o.kit.Topology.Distributed() && c.Orchestrator.Remote != o.startedWith.Orchestrator.Remote {
		return nil, nil, fault.New(fault.Invalid, "orchestrator.remote cannot change while other machines may be using it; run `claude-flow restart`")
	}
	apply, err := o.prepare(c)
	if err != nil {
		return nil, nil, err
	}
	var moved *listener
	if relisten && o.public != nil && o.public.settings.Port != c.MCP.Port && o.done.Err() == nil {
		settings := o.public.settings
		settings.Port = c.MCP.Port
		if moved, err = o.listenPublic(settings); err != nil {
			return nil, nil, err
		}
	}
	if err := save(); err != nil {
		if moved != nil {
			o.retiring.Go(moved.close)
		}
		return nil, nil, err
	}
	if moved != nil {
		o.retiring.Go(o.public.close) // not here, since this call may have come through it
		o.public, o.startedWith.MCP.Port = moved, c.MCP.Port
	}
	applied = config.Differences(o.kit.Settings.Get(), c)
	waiting = slices.DeleteFunc(config.Differences(&o.startedWith, c), func(key string) bool { return !fixed(key) })
	applied = slices.DeleteFunc(applied, func(key string) bool { return slices.Contains(waiting, key) })
	apply()
	o.log.Info("settings changed", zap.Strings("keys", applied))
	if o.done.Err() == nil {
		err = o.publish()
	}
	return applied, waiting, err
}
