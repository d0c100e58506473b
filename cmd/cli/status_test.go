package cli

import (
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks"
)

func TestEachItemThatNeedsAPersonHasACommand(t *testing.T) {
	for want, item := range map[string]tools.Attention{
		"claude-flow approvals allow 5TR1GA":              {Kind: "approval", ApprovalID: "approval_5TR1GA", TaskID: taskID},
		"claude-flow tasks retry 7QK2MD":                  {Kind: "failed", TaskID: taskID},
		"claude-flow tasks retry 7QK2MD --budget DOLLARS": {Kind: "failed", TaskID: taskID, Reason: "retry it with a larger budget"},
		"claude-flow tasks merge 7QK2MD":                  {Kind: "unmerged", TaskID: taskID},
		"claude-flow tasks list --status queued":          {Kind: "paused", EndsAt: time.Now()},
		"claude-flow restart":                             {Kind: "paused"},
		"claude-flow run --dry-run 'at night'":            {Kind: "schedule", Name: "at night"},
		"claude-flow doctor":                              {Kind: "file"},
	} {
		command, _ := remedy(item)
		testkit.Equal(t, command, want)
	}
}

func TestNoTaskIsShownAsRunningWithoutADaemon(t *testing.T) {
	status := tools.Status{Tasks: map[tasks.Status]int64{tasks.Running: 3}}
	for live, want := range map[bool][]string{true: {"\nRunning\n", "attempt 1, for "}, false: {"\nWaiting\n", "it waits for a daemon"}} {
		list := &answers{`{"tasks":[{"id":"` + taskID + `","name":"fix","attempts":[{}]}]}`}
		stdout, _ := capture(t, func() { testkit.OK(t, printUnfinished(t.Context(), list, status, live)) })
		testkit.Has(t, stdout, append(want, "7QK2MD  fix", "and 2 more")...)
	}
}
