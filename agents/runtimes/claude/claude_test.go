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
