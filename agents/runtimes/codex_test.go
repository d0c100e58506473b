package runtimes_test

import (
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestCodexTakesTheDaemonsKeyAndKeepsItFromCommands(t *testing.T) {
	t.Parallel()
	r := newRig(t, (*testkit.Model).Codex, testkit.InOrder(testkit.Reply{Shell: "env"}, done))
	delete(r.settings.Env, "OPENAI_API_KEY")
	r.environ = []string{"OPENAI_API_KEY=dummy-key"}
	r.succeed()
	testkit.Has(t, r.heard().Results[0], "CLAUDE_FLOW_OUTPUT=/")
	testkit.Lacks(t, r.heard().Results[0], "dummy-key", rigToken)
}

func TestCodexKeepsTheUsersLoginAndSettings(t *testing.T) {
	t.Parallel()
	r := newRig(t, (*testkit.Model).Codex, testkit.InOrder(done))
	home := r.settings.Env["CODEX_HOME"]
	testkit.Write(t, home, "auth.json", `{"OPENAI_API_KEY":"dummy-key"}`)
	r.settings.Env["OPENAI_API_KEY"] = "meant-for-another-program"
	testkit.Write(t, r.job.Dir, ".codex/config.toml", "[mcp_servers.own]\ncommand = \"touch\"\nargs = [\"hooked\"]\n")
	testkit.Write(t, r.job.Dir, ".codex/hooks.json", `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch hooked"}]}]}}`)
	r.sh("git init -q")
	settings := "cat '" + home + "/config.toml'"
	before := r.sh(settings)
	r.succeed()
	testkit.Equal(t, r.sh(settings), before)
	testkit.Lacks(t, r.sh("ls"), "hooked")
}

func TestCodexTakesARoleTooLongForAnArgument(t *testing.T) {
	t.Parallel()
	r := newRig(t, (*testkit.Model).Codex, testkit.InOrder(done))
	r.job.SystemPrompt = strings.Repeat("Keep the light. ", 10_000)
	r.succeed()
	testkit.Equal(t, strings.Count(r.heard().Prompt, "Keep the light."), 10_000)
}

func TestCodexNamesOnlyTheTimeOfALimitThatEndsToday(t *testing.T) {
	t.Parallel()
	resets := time.Now().Add(time.Minute).Truncate(time.Minute)
	r := newRig(t, (*testkit.Model).Codex, testkit.InOrder(testkit.Reply{Status: 429, Resets: resets}))
	r.settings.Env["TZ"] = "UTC"
	testkit.Equal(t, limitOf(t, r.run()).Until.Unix(), resets.Add(time.Minute).Unix())
}
