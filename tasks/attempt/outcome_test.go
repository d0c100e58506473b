package attempt_test

import (
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

func TestAnOutcomeNamesOnlyCommits(t *testing.T) {
	for id, valid := range map[string]bool{"": true, strings.Repeat("a", 40): true, strings.Repeat("0", 64): true, "abc": false, "main": false, "--output=file": false} {
		for _, outcome := range []attempt.Outcome{
			{Changes: &tasks.Changes{From: id}},
			{Changes: &tasks.Changes{Commit: id}},
			{Passed: checkout.MergeCandidate{Commit: id}},
		} {
			outcome.Kind = attempt.Succeeded
			testkit.Equal(t, outcome.Validate() == nil, valid)
		}
	}
}

func TestAnOutcomeMustSayHowTheAttemptEnded(t *testing.T) {
	failure := &tasks.Error{Kind: tasks.KindExit}
	for _, outcome := range []attempt.Outcome{{}, {Kind: "fine", Error: failure}, {Kind: attempt.Failed}, {Kind: attempt.Succeeded, Error: failure}} {
		testkit.Fails(t, outcome.Validate(), "does not say how the attempt ended")
	}
	testkit.OK(t, attempt.EndedBy(failure).Validate())
}
