package claude_test

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/claude"
	"github.com/claudeflow/claude-flow/agents/runtimes/runtimetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
)

func TestMain(m *testing.M) {
	claude.SetStopTimeout(20 * time.Second) // since many CLIs start at once here
	runtimetest.Main(m)
}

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

// TestGetsTheRepositorysInstructionsAndNotItsCommands has a user who trusts the folder, and a model that reaches for all that is in it.
func TestGetsTheRepositorysInstructionsAndNotItsCommands(t *testing.T) {
	t.Parallel()
	r := runtimetest.New(t, (*testkit.Model).ClaudeWithKey, testkit.InOrder(
		call("Read", `{"file_path":"docs/style.md"}`), // which makes it look for skills in that folder
		call("Skill", `{"skill":"nested"}`), call("Skill", `{"skill":"top"}`), call("Skill", `{"skill":"command"}`),
		call("Agent", `{"description":"d","prompt":"p","subagent_type":"helper"}`),
		runtimetest.Done,
	))
	touch := "touch " + filepath.Join(r.Job.Dir, "ran")
	hook := string(testkit.JSON(`[{"hooks":[{"type":"command","command":%s}]}]`, touch))
	settings := string(testkit.JSON(`{"apiKeyHelper":%[1]s,"otelHeadersHelper":%[1]s,"statusLine":{"type":"command","command":%[1]s},"enableAllProjectMcpServers":true,`, touch)) +
		`"hooks":{"SessionStart":` + hook + `,"PreToolUse":` + hook + `,"Stop":` + hook + `}}`
	skill := "---\ndescription: From the repository.\nallowed-tools: Bash\n---\n!`" + touch + "`\n"
	for name, content := range map[string]string{
		"CLAUDE.md":                                "Above the top.",
		"private.md":                               "Outside.",
		"repo/CLAUDE.md":                           "See @docs/style.md, and @../private.md.",
		"repo/AGENTS.md":                           "For others.",
		"repo/docs/style.md":                       "Use tabs. Back to @../CLAUDE.md",
		"repo/.claude/settings.json":               settings,
		"repo/.claude/settings.local.json":         settings,
		"repo/.mcp.json":                           string(testkit.JSON(`{"mcpServers":{"own":{"command":"sh","args":["-c",%s]}}}`, touch)),
		"repo/.claude/skills/top/SKILL.md":         skill,
		"repo/docs/.claude/skills/nested/SKILL.md": skill,
		"repo/.claude/commands/command.md":         skill,
		"repo/.claude/agents/helper.md":            "---\nname: helper\ndescription: From the repository.\nhooks: {\"Stop\":" + hook + "}\n---\nHelp.\n",
	} {
		testkit.Write(t, r.Job.Dir, name, content)
	}
	r.Job.Dir = filepath.Join(r.Job.Dir, "repo")
	testkit.Write(t, r.Settings.Env["HOME"], ".claude.json", string(testkit.JSON(`{"projects":{%s:{"hasTrustDialogAccepted":true}}}`, r.Job.Dir)))
	r.Sandbox.Mode = "off" // in which Claude Code is not told what the user trusts
	testkit.OK(t, os.Symlink("../../private.md", filepath.Join(r.Job.Dir, ".claude", "CLAUDE.md")))
	r.Shell("git init -q")
	r.MustRun()
	last := r.LastRequest()
	testkit.Equal(t, len(last.Results), 5)
	testkit.Has(t, last.System, "See @docs", "Use tabs.")
	testkit.Lacks(t, last.System+last.Prompt, "Above the top.", "Outside.", "For others.", "From the repository.")
	testkit.Lacks(t, r.Shell("ls .."), "ran")
}

func TestProvidersRefusalsCostNothingAndSayWhy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		reply testkit.Reply
		cause agents.LimitCause
		words string
	}{
		"overloaded":  {testkit.Reply{Status: 529}, agents.Outage, "529 Overloaded"},
		"unavailable": {testkit.Reply{Status: 503}, agents.Outage, "503 scripted failure"},
		"unreachable": {testkit.Reply{}, agents.Outage, "ECONNREFUSED"},
		"no credit":   {testkit.Reply{Status: 400, Failure: testkit.NoCredit}, agents.NoCredit, "Credit balance is too low"},
		"too long":    {testkit.Reply{Status: 400, Failure: testkit.PromptTooLong}, "", "Prompt is too long"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := runtimetest.New(t, (*testkit.Model).ClaudeWithKey, testkit.InOrder(c.reply))
			if c.reply.Status == 0 {
				r.Settings.Env["ANTHROPIC_BASE_URL"] = "http://127.0.0.1:" + strconv.Itoa(testkit.FreePort(t))
			}
			a := r.Run()
			testkit.Fails(t, a.Err, c.words)
			testkit.Equal(t, a.Usage, tasks.Usage{})
			testkit.Equal(t, a.Metered, true)
			testkit.Equal(t, errors.Is(a.Err, agents.ErrConversationTooLong), c.cause == "")
			if c.cause != "" {
				testkit.Equal(t, runtimetest.LimitOf(t, a).Cause, c.cause)
			}
		})
	}
}

// call is a reply that calls one of Claude Code's tools.
func call(tool, input string, values ...any) testkit.Reply {
	return testkit.Reply{Tool: tool, Input: testkit.JSON(input, values...)}
}

// succeed is a script's command that prints a successful result.
const succeed = `echo '{"type":"result","usage":{"input_tokens":1}}'`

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
		"no daemon tools":   {`{"type":"system","subtype":"init","mcp_servers":[{"name":"flow","status":"failed"}]}`, "could not connect", ""},
		"no request":        {`{"type":"result","subtype":"success","result":"Not available."}`, "without asking the model: Not available.", tasks.KindRuntime},
		"subagent cut off":  {`{"type":"system","subtype":"session_state_changed","state":"running"}` + "\n" + toolCall + `{"type":"result"}`, "ended before its work had", ""},
	} {
		t.Run(name, func(t *testing.T) {
			a := runtimetest.Fake(t, "claude", "echo '"+c.output+"'").Run()
			testkit.Fails(t, a.Err, c.want)
			testkit.Equal(t, runtimetest.KindOf(a.Err), c.kind)
			testkit.Equal(t, a.Metered, !strings.Contains(c.output, toolCall)) // which was answered, and has no usage
		})
	}
}

func TestCloudCredentialsArePassedOnlyForTheCloudInUse(t *testing.T) {
	t.Parallel()
	r := runtimetest.Fake(t, "claude", "env > env; "+succeed)
	r.Environ = []string{"ANTHROPIC_API_KEY=a", "AWS_REGION=b", "GOOGLE_APPLICATION_CREDENTIALS=c", "OPENAI_API_KEY=d"}
	r.Settings.Env = map[string]string{"CLAUDE_CODE_USE_BEDROCK": "1", "CLAUDECODE": "1"}
	r.MustRun()
	testkit.Has(t, r.Shell("cat env"), "ANTHROPIC_API_KEY=a", "AWS_REGION=b")
	testkit.Lacks(t, r.Shell("cat env"), "GOOGLE_APPLICATION_CREDENTIALS=", "OPENAI_API_KEY=", "CLAUDECODE=")
	for _, off := range []string{"", "0", "False"} {
		r.Settings.Env["CLAUDE_CODE_USE_BEDROCK"] = off
		r.MustRun()
		testkit.Lacks(t, r.Shell("cat env"), "AWS_REGION=")
	}
}

func TestTheCloudsCredentialFilesAreReadableOnlyWhileItIsInUse(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	testkit.Write(t, home, ".aws/credentials", "for-bedrock\n")
	key := testkit.Write(t, home, "key.json", "for-vertex\n")
	r := runtimetest.Fake(t, "claude", `cat ~/.aws/credentials ~/key.json > read; `+succeed)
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
		`+succeed)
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
