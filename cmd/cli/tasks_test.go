package cli

import (
	"os"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

func TestStatusSaysWhetherWorkWasVerified(t *testing.T) {
	for want, task := range map[string]tasks.Task{
		"completed, verified":     {Status: tasks.Completed, Verified: true},
		"completed, not verified": {Status: tasks.Completed},
		"completed":               {Status: tasks.Completed, Command: "make"},
		"failed, allowed":         {Status: tasks.Failed, AllowFailure: true},
		"failed":                  {Status: tasks.Failed},
	} {
		testkit.Equal(t, statusText(task), want)
	}
}

func TestResultLine(t *testing.T) {
	output := &tasks.Output{Text: "one\ntwo"}
	for want, task := range map[string]tasks.Task{
		"broke":    {Error: &tasks.Error{Message: "broke"}, WaitingOn: "a retry", Output: output},
		"a retry":  {WaitingOn: "a retry", Output: output},
		"one …":    {Output: output},
		"one":      {Output: &tasks.Output{Text: "one\n"}},
		"reported": {Message: "reported", Output: output},
	} {
		testkit.Equal(t, resultLine(task), want)
	}
}

func TestOnlyARunningAttemptAddsToUsage(t *testing.T) {
	task := tasks.Task{Usage: tasks.Usage{USD: 1}, Attempts: []tasks.Attempt{{Usage: tasks.Usage{USD: 2}}}}
	testkit.Equal(t, totalUsage(task).USD, 3)
	task.Attempts[0].Outcome = "failed"
	testkit.Equal(t, totalUsage(task).USD, 1)
}

func TestOnlyCompletedWorkIsOfferedForMerging(t *testing.T) {
	for want, changes := range map[string]*tasks.Changes{
		"no files changed":      {Branch: "b"},
		"merged: a.go, b.go":    {Files: []string{"a.go", "b.go"}, Merged: true},
		"on the branch b: a.go": {Files: []string{"a.go"}, Branch: "b"},
	} {
		testkit.Equal(t, formatChanges(tasks.Task{Status: tasks.Failed, Changes: changes}), want)
	}
}

func TestSummaryOfATask(t *testing.T) {
	task := tasks.Task{
		ID: taskID, Name: "Fix the lamp", Status: tasks.Completed, Verified: true, Duration: 1500, Attempts: make([]tasks.Attempt, 2),
		Output:  &tasks.Output{Text: "Fixed it.\n"},
		Checks:  []tasks.Check{{Command: "make test", Passed: true}},
		Changes: &tasks.Changes{Branch: "b", Files: []string{"a.go"}},
		Usage:   tasks.Usage{InputTokens: 9, OutputTokens: 1, USD: 0.25},
	}
	stdout, _ := capture(t, func() { testkit.OK(t, new(app).printSummary(task)) })
	testkit.Equal(t, stdout, joinLines(
		"Fixed it.",
		"",
		"Fix the lamp",
		"Task 7QK2MD: completed, verified (1.5s, attempts: 2)",
		"  passed: make test",
		"  on the branch b: a.go",
		"  to see it:  claude-flow tasks diff 7QK2MD",
		"  to land it: claude-flow tasks merge 7QK2MD",
		"  9 tokens in, 1 out, $0.25",
	))
}

func TestAFailedCheckShowsMoreOfItsOutput(t *testing.T) {
	printed := tasks.CommandResult{Stdout: "1\n2\n3\n", Stderr: "4\n"}
	task := tasks.Task{Verify: []string{"a", "b", "c"}, Checks: []tasks.Check{{Command: "a", Passed: true, Result: printed}, {Command: "b", Result: printed}}}
	stdout, _ := capture(t, func() { printChecks(task) })
	testkit.Equal(t, stdout, joinLines("", "Checks",
		"  passed  a  status 0, 0.0s", "    2", "    3", "    4",
		"  failed  b  status 0, 0.0s", "    1", "    2", "    3", "    4",
		"  not run c",
	))
}

func TestAPatchIsExactUnlessItHasControlCharacters(t *testing.T) {
	for patch, want := range map[string]string{"-a\r\n\n+\tb\n": "-a\r\n\n+\tb\n", "+\x1b[2J\n": "+\\u001b[2J\n"} {
		stdout, _ := capture(t, func() { testkit.Equal(t, printPatch(patch), patch == want) })
		testkit.Equal(t, stdout, want)
	}
}

func TestATranscriptMarksEachNewAttempt(t *testing.T) {
	pages := &answers{`{"text":"one","attempt":1,"more":true}`, `{"text":"two\n","attempt":2,"cursor":"end"}`}
	var log transcript
	stdout, stderr := capture(t, func() {
		log.out = os.Stdout
		testkit.OK(t, log.print(t.Context(), pages))
	})
	testkit.Equal(t, stdout, "one\ntwo\n")
	testkit.Equal(t, stderr, "Attempt 2\n")
	testkit.Equal(t, log.query.Cursor, "end")
}
