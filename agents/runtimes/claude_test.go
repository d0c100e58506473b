package runtimes_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
)

func TestClaudeStopsAtItsCapAndCountsTheRequestThatPassedIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, (*testkit.Model).ClaudeWithKey, testkit.InOrder(testkit.Reply{Shell: "true"}, testkit.Reply{Shell: "true"}, done))
	whole := r.succeed().Usage.USD
	r.job.MaxUSD = whole / 2
	a := r.run()
	testkit.Equal(t, kindOf(a.err), tasks.KindBudget)
	testkit.Equal(t, budget.Of(a.Usage).Tokens, 220)
	if a.Usage.USD < r.job.MaxUSD || a.Usage.USD >= whole {
		t.Errorf("two replies cost $%v, where three cost $%v", a.Usage.USD, whole)
	}
}

func TestClaudeGetsTheRepositorysInstructionsAndNotItsHooks(t *testing.T) {
	t.Parallel()
	r := newRig(t, (*testkit.Model).ClaudeWithKey, testkit.InOrder(done))
	for name, content := range map[string]string{
		"CLAUDE.md":                  "Above the top.",
		"private.md":                 "Outside.",
		"repo/CLAUDE.md":             "See @docs/style.md, and @../private.md.",
		"repo/AGENTS.md":             "For others.",
		"repo/docs/style.md":         "Use tabs. Back to @../CLAUDE.md",
		"repo/.claude/settings.json": `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch hooked"}]}]}}`,
	} {
		testkit.Write(t, r.job.Dir, name, content)
	}
	r.job.Dir = filepath.Join(r.job.Dir, "repo")
	testkit.OK(t, os.Symlink("../../private.md", filepath.Join(r.job.Dir, ".claude", "CLAUDE.md")))
	r.sh("git init -q")
	r.succeed()
	testkit.Has(t, r.heard().System, "See @docs", "Use tabs.")
	testkit.Lacks(t, r.heard().System+r.heard().Prompt, "Above the top.", "Outside.", "For others.")
	testkit.Lacks(t, r.sh("ls"), "hooked")
}
