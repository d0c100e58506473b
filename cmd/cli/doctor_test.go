package cli

import (
	"errors"
	"testing"

	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/internal/version"
	"github.com/claudeflow/claude-flow/mcp/tools"
)

func TestAnErrorsLastClauseIsItsRemedy(t *testing.T) {
	var got findings
	got.settings(nil, errors.New("a is wrong; b is wrong; remove them"))
	got.settings(nil, errors.New("a is wrong"))
	testkit.Equal(t, got, findings{
		{"settings", "failed", "a is wrong; b is wrong", "remove them"},
		{"settings", "failed", "a is wrong", "correct it in the settings file"},
	})
}

func TestDoctorWarnsOfAStaleDaemon(t *testing.T) {
	p := project.Project{Root: t.TempDir(), State: t.TempDir()}
	for remedy, d := range map[string]*project.Daemon{
		"":                          {Version: version.String(), Sandbox: true},
		"claude-flow restart":       {Version: "older", Sandbox: true},
		"claude-flow config reload": {Version: version.String(), Sandbox: true, Stamp: "earlier"},
	} {
		var got findings
		got.daemon(p, d, nil)
		testkit.Equal(t, got[0].Remedy, remedy)
	}
}

func TestAMissingRuntimeFailsOnlyIfItIsConfigured(t *testing.T) {
	var got findings
	got.runtimes(tools.Environment{DefaultRuntime: "claude", Runtimes: []runtimes.Found{
		{Name: "claude", Program: "/bin/claude"}, {Name: "codex", Problem: "no codex"}, {Name: "mine", Problem: "no mine; install it"},
	}}, &config.Config{Runtimes: map[string]config.Runtime{"mine": {}}})
	testkit.Equal(t, got, findings{{"runtimes", "ok", "claude: /bin/claude (the default)", ""}, {"runtimes", "failed", "no mine", "install it"}})
}

func TestDoctorWarnsOfAReviewerThatCannotRun(t *testing.T) {
	found := []runtimes.Found{{Name: "claude"}, {Name: "codex", Problem: "no codex"}}
	var got findings
	for _, name := range []string{"", "claude", "codex", "nosuch"} {
		got.reviewer(found, name)
	}
	testkit.Equal(t, len(got), 3)
	testkit.Equal(t, []string{got[0].Status, got[1].Status, got[2].Status}, []string{"ok", "warning", "warning"})
}
