package attempt_test

import (
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

func TestAReportNamesOnlyCommits(t *testing.T) {
	for id, want := range map[string]bool{"": true, strings.Repeat("a", 40): true, strings.Repeat("0", 64): true, "abc": false, "main": false, "--output=file": false} {
		for _, report := range []attempt.Report{
			{Result: attempt.Result{Changes: &tasks.Changes{From: id}}},
			{Result: attempt.Result{Changes: &tasks.Changes{Commit: id}}},
			{Passed: checkout.Trial{Commit: id}},
		} {
			testkit.Equal(t, report.NamesCommits(), want)
		}
	}
}
