package claude_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/agents/runtimes/runtimetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
)

func TestMain(m *testing.M) { runtimetest.Main(m) }

func TestStopsAtItsCapAndCountsTheRequestThatPassedIt(t *testing.T) {
	t.Parallel()
	r := runtimetest.New(t, (*testkit.Model).ClaudeWithKey, testkit.InOrder(testkit.Reply{Shell: "true"}, testkit.Reply{Shell: "true"}, runtimetest.Done))
	whole := r.MustRun().Usage.USD
	r.Job.MaxUSD = whole / 2
	a := r.Run()
	testkit.Equal(t, runtimetest.KindOf(a.Err), tasks.KindBudget)
	testkit.Equal(t, budget.Of(a.Usage).Tokens, 220)
	if a.Usage.USD < r.Job.MaxUSD || a.Usage.USD >= whole {
		t.Errorf("two replies cost $%v, where three cost $%v", a.Usage.USD, whole)
	}
}

func TestGetsTheRepositorysInstructionsAndNotItsHooks(t *testing.T) {
	t.Parallel()
	r := runtimetest.New(t, (*testkit.Model).ClaudeWithKey, testkit.InOrder(runtimetest.Done))
	for name, content := range map[string]string{
		"CLAUDE.md":                  "Above the top.",
		"private.md":                 "Outside.",
		"repo/CLAUDE.md":             "See @docs/style.md, and @../private.md.",
		"repo/AGENTS.md":             "For others.",
		"repo/docs/style.md":         "Use tabs. Back to @../CLAUDE.md",
		"repo/.claude/settings.json": `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch hooked"}]}]}}`,
	} {
		testkit.Write(t, r.Job.Dir, name, content)
	}
	r.Job.Dir = filepath.Join(r.Job.Dir, "repo")
	testkit.OK(t, os.Symlink("../../private.md", filepath.Join(r.Job.Dir, ".claude", "CLAUDE.md")))
	r.Shell("git init -q")
	r.MustRun()
	testkit.Has(t, r.LastRequest().System, "See @docs", "Use tabs.")
	testkit.Lacks(t, r.LastRequest().System+r.LastRequest().Prompt, "Above the top.", "Outside.", "For others.")
	testkit.Lacks(t, r.Shell("ls"), "hooked")
}

func TestOutcomeOfAnOutput(t *testing.T) {
	t.Parallel()
	const toolCall = `{"type":"assistant","message":{"id":"m","content":[{"type":"tool_use","name":"Bash","input":{}}]}}` + "\n"
	for name, c := range map[string]struct {
		output, want string
		kind         tasks.ErrorKind
	}{
		"no result":         {`a banner`, "gave no result", ""},
		"failed success":    {`{"type":"result","subtype":"success","is_error":true,"result":"overloaded"}`, "Claude Code failed: overloaded", tasks.KindRuntime},
		"budget":            {`{"type":"result","subtype":"error_max_budget_usd"}`, "what this attempt may spend", tasks.KindBudget},
		"every call denied": {toolCall + `{"type":"result","result":"done","permission_denials":[{}]}`, "did no work", tasks.KindDenied},
		"no daemon tools":   {`{"type":"system","subtype":"init","mcp_servers":[{"name":"flow","status":"failed"}]}`, "NO_PROXY", ""},
	} {
		t.Run(name, func(t *testing.T) {
			err := runtimetest.Fake(t, "claude", "cat >/dev/null; echo '"+c.output+"'").Run().Err
			testkit.Fails(t, err, c.want)
			testkit.Equal(t, runtimetest.KindOf(err), c.kind)
		})
	}
}

func TestCloudCredentialsArePassedOnlyForTheCloudInUse(t *testing.T) {
	t.Parallel()
	r := runtimetest.Fake(t, "claude", `env > env; echo '{"type":"result"}'`)
	r.Environ = []string{"ANTHROPIC_API_KEY=a", "AWS_REGION=b", "GOOGLE_APPLICATION_CREDENTIALS=c", "OPENAI_API_KEY=d"}
	r.Settings.Env = map[string]string{"CLAUDE_CODE_USE_BEDROCK": "1", "CLAUDECODE": "1"}
	r.MustRun()
	testkit.Has(t, r.Shell("cat env"), "ANTHROPIC_API_KEY=a", "AWS_REGION=b")
	testkit.Lacks(t, r.Shell("cat env"), "GOOGLE_APPLICATION_CREDENTIALS=", "OPENAI_API_KEY=", "CLAUDECODE=")
}
