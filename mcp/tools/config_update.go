package tools

import (
	"context"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// SettingsChange is the input of config/update.
type SettingsChange struct {
	Section string         `json:"section" min:"1" jsonschema:"The part to change, such as orchestrator"`
	Config  map[string]any `json:"config" jsonschema:"Its new values. Others stay as they are"`
	Restart bool           `json:"restart,omitempty" jsonschema:"Move the public listener now, if the port changes"`
}

// ReconfigureResult is the result of config/update and config/reload.
type ReconfigureResult struct {
	Applied         []string `json:"applied" jsonschema:"The keys whose new values are in force"`
	RestartRequired bool     `json:"restartRequired" jsonschema:"Some take effect only when the daemon next starts"`
	warningList
}

func newReconfigureResult(applied, waiting, warnings []string) ReconfigureResult {
	for _, key := range waiting {
		warnings = append(warnings, key+" takes effect when the daemon next starts")
	}
	return ReconfigureResult{append([]string{}, applied...), len(waiting) > 0, newWarnings(warnings...)}
}

func (ts *ConfigTools) configUpdate() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "config/update", Title: "Change settings", Permission: "admin.config", Effect: pipeline.Removes,
		Description: "Change settings, in the file and in the running daemon. Use it for numbers, durations, logging.level and strategy, outside mcp.auth.",
		Returns:     "the keys applied, and whether to restart.",
		Errors:      "invalid, with nothing changed, for a wrong value or key.",
		Example:     `{"section":"orchestrator","config":{"maxConcurrentAgents":4}}`,
	}, func(ctx context.Context, in SettingsChange) (ReconfigureResult, error) {
		var update *config.Update
		_, waiting, err := ts.Reconfigure(func() (_ *config.Config, _ func() error, err error) {
			if update, err = config.NewUpdate(ts.Sources, ts.Settings.Get(), in.Section, in.Config); err != nil {
				return nil, nil, err
			}
			return update.Config, func() error {
				if err := ts.Audit.RecordChange(ctx, strings.Join(update.Keys, " ")); err != nil {
					return err
				}
				return update.Save()
			}, nil
		}, in.Restart)
		if err != nil {
			return ReconfigureResult{}, err
		}
		var applied, warnings []string
		for _, key := range update.Keys {
			if warning := update.Config.MissingUnits[key]; warning != "" {
				warnings = append(warnings, warning)
			}
			if slices.Contains(update.Overridden, key) {
				warnings = append(warnings, key+" is saved, but a variable or a flag outranks the file")
			} else if !slices.Contains(waiting, key) {
				applied = append(applied, key)
			}
		}
		return newReconfigureResult(applied, waiting, warnings), nil
	})
}
