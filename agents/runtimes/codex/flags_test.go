package codex

import (
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestAConversationThatCouldBeAFlagIsNoThread(t *testing.T) {
	for conversation, want := range map[string]string{"t-1 9 2": "t-1", "t-1": "t-1", "--last 9 2": "", "../x": "", "": ""} {
		testkit.Equal(t, threadID(conversation), want)
	}
}

func TestFlagsThatTheAppServerIgnoresGoToTheThread(t *testing.T) {
	for _, c := range []struct{ command, launcher, passed, profile, thread string }{
		{"codex -p codex -mone -c a=1 --search", "", "-c a=1 --search", "codex", `"model":"one"`},
		{"npx -p @openai/codex@1 codex --profile=work --oss", "-p @openai/codex@1 codex", "", "work", `"model":"gpt-oss:20b","modelProvider":"ollama"`},
		{"wrapper -p codex --oss --local-provider lmstudio --model two", "", "", "codex", `"model":"two","modelProvider":"lmstudio"`},
		{"codex -s=workspace-write --add-dir out", "", "", "", `"sandbox":"workspace-write"`},
		{"codex --add-dir out -c", "", "-c", "", `writable_roots":["/dir/out"]`},
	} {
		words := strings.Fields(c.command)
		flags := parseFlags(words[0], words[1:])
		testkit.Equal(t, [3]string{strings.Join(flags.launcher, " "), strings.Join(flags.passed, " "), flags.profile}, [3]string{c.launcher, c.passed, c.profile})
		params, err := setup{flags: flags, profile: profile{}}.threadParams(agents.Job{Dir: "/dir"}, effectiveConfig{LocalProvider: "ollama"})
		testkit.OK(t, err)
		testkit.Has(t, string(jsonrpc.Raw(params)), c.thread)
	}
}
