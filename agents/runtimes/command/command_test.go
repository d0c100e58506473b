package command_test

import (
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/runtimetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

func TestMain(m *testing.M) { runtimetest.Main(m) }

func TestThePromptIsStdinAndTheAnswerIsStdout(t *testing.T) {
	r := runtimetest.Fake(t, "command", `echo "$CLAUDE_FLOW_MODEL"; cat`)
	r.Job.Model = "small"
	testkit.Equal(t, r.MustRun().Text, "small\n"+r.Job.SystemPrompt+"\n\n"+r.Job.Prompt)
}

func TestANonZeroStatusFailsAndKeepsTheOutput(t *testing.T) {
	a := runtimetest.Fake(t, "command", `printf half; echo broken >&2; exit 3`).Run()
	testkit.Fails(t, a.Err, "broken")
	testkit.Equal(t, runtimetest.KindOf(a.Err), tasks.KindExit)
	testkit.Equal(t, a.Result, agents.Result{Text: "half", StatusCode: 3})
}
