package codex_test

import (
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/agents/runtimes/runtimetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestMain(m *testing.M) { runtimetest.Main(m) }

// One run checks both, since starting Codex is slow.
func TestKeepsTheDaemonsKeyFromCommandsAndTakesARoleTooLongForAnArgument(t *testing.T) {
	t.Parallel()
	r := runtimetest.New(t, (*testkit.Model).Codex, testkit.InOrder(testkit.Reply{Shell: "env"}, runtimetest.Done))
	delete(r.Settings.Env, "OPENAI_API_KEY")
	r.Environ = []string{"OPENAI_API_KEY=dummy-key"}
	r.Job.SystemPrompt = strings.Repeat("Keep the light. ", 10_000)
	r.MustRun()
	testkit.Equal(t, strings.Count(r.LastRequest().Prompt, "Keep the light."), 10_000)
	testkit.Has(t, r.LastRequest().Results[0], "CLAUDE_FLOW_OUTPUT=/")
	testkit.Lacks(t, r.LastRequest().Results[0], "dummy-key", runtimetest.Token)
}

func TestKeepsTheUsersLoginAndSettings(t *testing.T) {
	t.Parallel()
	r := runtimetest.New(t, (*testkit.Model).Codex, testkit.InOrder(runtimetest.Done))
	home := r.Settings.Env["CODEX_HOME"]
	testkit.Write(t, home, "auth.json", `{"OPENAI_API_KEY":"dummy-key"}`)
	r.Settings.Env["OPENAI_API_KEY"] = "meant-for-another-program"
	testkit.Write(t, r.Job.Dir, ".codex/config.toml", "[mcp_servers.own]\ncommand = \"touch\"\nargs = [\"hooked\"]\n")
	testkit.Write(t, r.Job.Dir, ".codex/hooks.json", `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch hooked"}]}]}}`)
	r.Shell("git init -q")
	settings := "cat '" + home + "/config.toml'"
	before := r.Shell(settings)
	r.MustRun()
	testkit.Equal(t, r.Shell(settings), before)
	testkit.Lacks(t, r.Shell("ls"), "hooked")
}

func TestNamesOnlyTheTimeOfALimitThatEndsToday(t *testing.T) {
	t.Parallel()
	resets := time.Now().Add(time.Minute).Truncate(time.Minute)
	r := runtimetest.New(t, (*testkit.Model).Codex, testkit.InOrder(testkit.Reply{Status: 429, Resets: resets}))
	r.Settings.Env["TZ"] = "UTC"
	testkit.Equal(t, runtimetest.LimitOf(t, r.Run()).Until.Unix(), resets.Add(time.Minute).Unix())
}
