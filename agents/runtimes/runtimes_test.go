package runtimes_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/agents/runtimes/runtimetest"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

func newSet(t *testing.T, settings map[string]config.Runtime) (*runtimes.Set, error) {
	c := config.Default()
	c.Runtimes = settings
	set := runtimes.New(project.Project{Root: t.TempDir()}, nil, nil)
	apply, err := set.Prepare(c)
	if err == nil {
		apply()
	}
	return set, err
}

func TestWrongSettingsAreRefused(t *testing.T) {
	for want, settings := range map[string]map[string]config.Runtime{
		"runtimes.external cannot be changed":    {"external": {Command: "sh"}},
		"runtimes.own has no command":            {"own": {Kind: "acp"}},
		"runtimes.own.permissions cannot be ask": {"own": {Command: "sh", Permissions: "ask"}},
		"runtimes.codex.fallback must be one of": {"codex": {Fallback: "codex"}},
	} {
		_, err := newSet(t, settings)
		testkit.Fails(t, err, want)
	}
}

func TestTheDefaultIsTheFirstBuiltinThatIsInstalled(t *testing.T) {
	for want, settings := range map[string]map[string]config.Runtime{
		agents.External: {"own": {Command: "sh"}},
		"codex":         {"codex": {Command: "sh"}, "gemini": {Command: "sh"}},
	} {
		set, err := newSet(t, settings)
		testkit.OK(t, err)
		testkit.Equal(t, set.Default(), want)
	}
}

func TestAnAttemptOnAMissingRuntimeSaysWhatToDo(t *testing.T) {
	set, err := newSet(t, map[string]config.Runtime{"spaced": {Command: "sh -c"}, "absent": {Command: "absent"}})
	testkit.OK(t, err)
	for name, want := range map[string]string{
		"claude": "npm install -g @anthropic-ai/claude-code", "spaced": "the rest as args",
		"absent": "correct runtimes.absent.command", "unknown": `there is no runtime "unknown"`,
	} {
		_, err := set.Driver(name).Run(t.Context(), agents.Job{})
		testkit.Fails(t, err, want)
	}
}

func TestATasksVariablesAreNotReplacedByTheRuntimes(t *testing.T) {
	r := runtimetest.Fake(t, "command", `printf "$A,$B"`)
	r.Settings.Env = map[string]string{"A": "runtime", "B": "runtime"}
	a := r.StartOn(t.Context(), r.Set().Driver(r.Name, map[string]string{"B": "task"}))()
	testkit.Equal(t, a.Text, "runtime,") // the daemon puts the task's own in Job.Env
}

func TestARuntimeThatCannotAskRefusesAJobThatMust(t *testing.T) {
	r := runtimetest.Fake(t, "command", "touch ran")
	r.Job.Ask = func(context.Context, string, json.RawMessage) error { return nil }
	testkit.Equal(t, runtimetest.KindOf(r.Run().Err), tasks.KindDenied)
	testkit.Equal(t, r.Shell("ls"), "")
}
