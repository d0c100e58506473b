package acp_test

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/runtimetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

// commandLike is a prompt that a CLI could take for a command, a file's name, a shell's command and a variable.
const commandLike = "/login returns 500\n!touch ran-prompt\n@notes.txt has !`touch ran-prompt` and $HOME and $x"

// toolConfiguration are files that some CLIs refuse to edit.
var toolConfiguration = []string{".npmrc", ".husky/pre-commit", ".vscode/settings.json", ".env.example"}

var storeNote = testkit.Reply{DaemonTool: "memoryStore", Input: testkit.JSON(`{"content":"oil is low"}`), CachedTokens: 60}

// writeToolConfiguration returns the replies that write those files with a CLI's tool.
func writeToolConfiguration(dir, tool, pathField string) (replies []testkit.Reply) {
	for _, name := range toolConfiguration {
		replies = append(replies, testkit.Reply{Tool: tool, Input: testkit.JSON(`{%s:%s,"content":"edited\n"}`, pathField, filepath.Join(dir, name))})
	}
	return replies
}

// checkFirstRun checks what both CLIs do in their first run, in which the model gives so many replies.
func checkFirstRun(t *testing.T, r *runtimetest.Rig, a runtimetest.Attempt, replies int64, askingTool string) {
	t.Helper()
	turn := r.LastRequest()
	testkit.Has(t, turn.Last, commandLike)
	testkit.Lacks(t, turn.Prompt, "private notes")
	testkit.Equal(t, slices.Contains(turn.Tools, askingTool), false)
	testkit.Has(t, strings.Join(turn.Results, "\n"), "stored oil is low")
	testkit.Equal(t, r.Shell("cat "+strings.Join(toolConfiguration, " ")), strings.Repeat("edited\n", len(toolConfiguration)))
	testkit.Equal(t, tokens(a.Usage), [3]int64{100 * replies, 60, 10 * replies})
	testkit.Equal(t, tokens(a.Reported.Usage), [3]int64{100 * (replies - 1), 60, 10 * (replies - 1)})
	testkit.Equal(t, a.Metered, true)
}

func tokens(u tasks.Usage) [3]int64 { return [3]int64{u.InputTokens, u.CachedTokens, u.OutputTokens} }

// checkNoCredit resumes a rig's conversation with a provider that refuses.
func checkNoCredit(t *testing.T, r *runtimetest.Rig, providersWords string) {
	t.Helper()
	r.Model.On("", testkit.InOrder(testkit.Reply{Status: 400, Failure: testkit.NoCredit}))
	r.Job.Prompt = "Go on."
	a := r.Run()
	testkit.Equal(t, runtimetest.LimitOf(t, a).Cause, agents.NoCredit)
	testkit.Has(t, a.Err.Error(), providersWords)
	testkit.Equal(t, a.Result, agents.Result{Metered: true, Model: r.Settings.Model})
	testkit.Has(t, r.LastRequest().Prompt, commandLike, "Go on.")
}

// checkTooLongWithoutSandbox has a new conversation that uses the daemon's tools, and is then too long.
func checkTooLongWithoutSandbox(t *testing.T, r *runtimetest.Rig) {
	t.Helper()
	r.Model.On("", func(turn testkit.Turn) testkit.Reply {
		if len(turn.Results) == 0 && len(turn.Tools) > 0 {
			return storeNote
		}
		return testkit.Reply{Status: 400, Failure: testkit.PromptTooLong}
	})
	r.Sandbox.Mode, r.Job.Conversation = "off", ""
	a := r.Run()
	testkit.Equal(t, errors.Is(a.Err, agents.ErrConversationTooLong), true)
	testkit.Has(t, a.Log, "stored oil is low")
	testkit.Equal(t, tokens(a.Usage), [3]int64{100, 60, 10})
	testkit.Equal(t, a.Metered, true)
}
