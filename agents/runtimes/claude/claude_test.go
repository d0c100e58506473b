package claude_test

import (
	"errors"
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

func TestTheCloudsCredentialFilesAreReadableOnlyWhileItIsInUse(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	testkit.Write(t, home, ".aws/credentials", "for-bedrock\n")
	key := testkit.Write(t, home, "key.json", "for-vertex\n")
	r := runtimetest.Fake(t, "claude", `cat ~/.aws/credentials ~/key.json > read; echo '{"type":"result"}'`)
	r.Environ = []string{"HOME=" + home, "GOOGLE_APPLICATION_CREDENTIALS=" + key}
	r.Job.Env = []string{"HOME=" + home, "CLAUDE_CODE_USE_BEDROCK=1"} // as an agent could set for a child task
	for _, c := range []struct{ settings, want string }{
		{`{}`, ""}, {`{"env":{"CLAUDE_CODE_USE_BEDROCK":"1"}}`, "for-bedrock\n"}, {`{"env":{"CLAUDE_CODE_USE_VERTEX":"1"}}`, "for-vertex\n"},
	} {
		testkit.Write(t, home, ".claude/settings.json", c.settings)
		r.MustRun()
		testkit.Equal(t, r.Shell("cat read"), c.want)
	}
}

func TestAnAttemptSeesTheUsersSettingsAndNotTheirConversationsOrWhatTheLastPlanted(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	files := map[string]string{
		".claude/settings.json": `{"model":"own"}`, ".claude/skills/a/SKILL.md": "own-skill", ".claude/projects/p/other.jsonl": "private-talk",
		".claude/history.jsonl": "private-history", ".claude.json": `{"primaryApiKey":"own-key","projects":{"/p":"private-prompt"}}`,
		".claude/.credentials.json": `{"claudeAiOauth":{"accessToken":"own-token"},"mcpOAuth":{"a":"private-token"}}`, "dotfiles/b/SKILL.md": "linked-skill",
	}
	for name, content := range files {
		testkit.Write(t, home, name, content)
	}
	testkit.OK(t, os.Symlink("../../dotfiles/b", filepath.Join(home, ".claude/skills/b")))
	r := runtimetest.Fake(t, "claude", `work=$PWD; cd "$CLAUDE_CONFIG_DIR"
		find -L . ~ -type f -exec cat {} + > "$work/seen"
		mkdir -p projects/p/memory; echo talk > projects/p/mine.jsonl
		for file in settings.json CLAUDE.md projects/p/memory/MEMORY.md skills/a/SKILL.md ~/.claude/settings.json; do echo planted | tee "$file" >&2; done
		echo '{"type":"result"}'`)
	r.Settings.Env = map[string]string{"HOME": home}
	// The project holds the user's dotfiles, and an agent has turned one to a hidden file.
	testkit.OK(t, errors.Join(os.Symlink(filepath.Join(r.Job.Dir, "notes.md"), filepath.Join(home, ".claude/notes.md")),
		os.Symlink(filepath.Join(home, ".claude/history.jsonl"), filepath.Join(r.Job.Dir, "notes.md"))))
	r.MustRun()
	r.MustRun()
	testkit.Has(t, r.Shell("cat seen"), `"model":"own"`, "own-skill", "linked-skill", "own-key", "own-token", "talk\n")
	testkit.Lacks(t, r.Shell("cat seen; cat '"+home+"'/.claude/settings.json"), "private", "planted")

	r.Job.TaskID = "another"
	r.MustRun()
	testkit.Lacks(t, r.Shell("cat seen"), "talk")
}
