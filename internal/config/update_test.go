package config_test

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func newUpdate(t *testing.T, sources config.Sources, current *config.Config, section, values string) (*config.Update, error) {
	t.Helper()
	var change map[string]any
	testkit.OK(t, schema.Decode([]byte(values), &change))
	return config.NewUpdate(sources, current, section, change)
}

func TestAnUpdateCannotChangeWhatRunsOrWhoMayCall(t *testing.T) {
	const notTunable = "cannot be changed by a call"
	for _, c := range []struct{ section, values, want string }{
		{"orchestrator", `{"verify":["id"]}`, notTunable},
		{"mcp", `{"host":"0.0.0.0"}`, notTunable},
		{"mcp.auth", `{"sessionTimeout":5}`, notTunable},
		{"mcp", `{"auth":{"enabled":false}}`, notTunable},
		{"runtimes", `{"x":{"command":"id"}}`, notTunable},
		{"terminal", `{"allowedCommands":null}`, notTunable},
		{"logging", `{"level":"${ANY}"}`, "cannot be given a ${…}"},
		{"mcp", `{"maxSessions":0}`, "at least 1"},
		{"mcp", `{"maxSessions":6,"nope":1}`, "Unknown field: mcp.nope"},
		{"mcp", `{}`, "must not be empty"},
	} {
		_, err := newUpdate(t, config.Sources{Root: t.TempDir()}, config.Default(), c.section, c.values)
		testkit.Fails(t, err, c.want)
		testkit.Equal(t, fault.From(err).Kind, fault.Invalid)
	}
}

func TestAnUpdateTakesOnlyItsOwnKeys(t *testing.T) {
	sources := config.Sources{Root: t.TempDir(), Flags: map[string]string{"mcp.port": "1"}}
	current, err := config.Load(sources)
	testkit.OK(t, err)
	testkit.Write(t, sources.Root, project.SettingsFile, `{"orchestrator":{"verify":["not reloaded"]}}`)

	update, err := newUpdate(t, sources, current, "mcp", `{"max_sessions":"7","port":2}`)
	testkit.OK(t, err)
	testkit.Equal(t, update.Keys, []string{"mcp.maxSessions", "mcp.port"})
	testkit.Equal(t, update.Overridden, []string{"mcp.port"})
	testkit.Equal(t, config.ChangedKeys(current, update.Config), []string{"mcp.maxSessions"})

	testkit.OK(t, update.Save())
	saved, err := config.Load(config.Sources{Root: sources.Root})
	testkit.OK(t, err)
	testkit.Equal(t, config.ChangedKeys(config.Default(), saved), []string{"mcp.maxSessions", "mcp.port", "orchestrator.verify"})
}

func TestAnUpdateOfTheTokenBudgetKeepsABareDollarBudget(t *testing.T) {
	for _, file := range []string{`{"orchestrator":{"dailyBudget":5}}`, `{"orchestrator":{"daily_budget":"5"}}`} {
		sources := config.Sources{Root: t.TempDir()}
		testkit.Write(t, sources.Root, project.SettingsFile, file)
		current, err := config.Load(sources)
		testkit.OK(t, err)
		update, err := newUpdate(t, sources, current, "orchestrator.dailyBudget", `{"tokens":1000}`)
		testkit.OK(t, err)
		testkit.OK(t, update.Save())
		saved, err := config.Load(sources)
		testkit.OK(t, err)
		testkit.Equal(t, config.ChangedKeys(current, saved), []string{"orchestrator.dailyBudget.tokens"})
	}
}
