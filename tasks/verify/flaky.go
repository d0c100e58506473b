package verify

import (
	"fmt"
	"slices"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/verify/results"
)

// FailedOn is what failed on one git tree. If a later attempt leaves the same files and it passes, it is flaky.
type FailedOn struct {
	Tree  string         `json:"tree,omitempty"`
	Tests []results.Test `json:"tests,omitempty"`
}

// withFlakes returns the better of two runs of a check, and notes what failed in the other only.
func withFlakes(first, second CheckRun) CheckRun {
	if first.PortRefused {
		return second
	}
	better, worse := second, first
	if first.Passed && !second.Passed {
		better, worse = first, second
	}
	better.Flaky = better.Passed && !worse.Passed
	now := indexTests(better.Tests)
	for _, test := range worse.failedTests() {
		if now[idOf(test)].Status == results.Passed {
			better.FlakyTests = append(better.FlakyTests, test)
		}
	}
	return better
}

// asTest returns what stands for a whole check among failed tests.
func (c CheckRun) asTest() results.Test {
	return results.Test{Suite: digest(c.Command), Status: results.Failed}
}

// everFailed returns the first of the tests that failed in either run, and the checks that did with none.
func (r *Run) everFailed() (failed []results.Test) {
	for _, check := range r.Checks {
		tests := slices.Concat(check.FlakyTests, check.failedTests())
		if failed = append(failed, tests...); len(tests) == 0 && (check.Flaky || !check.Passed) {
			failed = append(failed, check.asTest())
		}
	}
	return failed[:min(len(failed), maxNames)]
}

// noteEarlierFailures counts as flaky what passes now, and failed on the same files in an earlier attempt.
func (r *Run) noteEarlierFailures(earlier []results.Test) {
	if len(earlier) == 0 {
		return
	}
	for i, check := range r.Checks {
		now, noted := indexTests(check.Tests), indexTests(check.FlakyTests)
		for _, test := range earlier {
			if now[idOf(test)].Status == results.Passed && noted[idOf(test)].Status == "" {
				r.Checks[i].FlakyTests = append(r.Checks[i].FlakyTests, test)
			}
		}
		r.Checks[i].Flaky = check.Flaky || check.Passed && slices.Contains(earlier, check.asTest())
	}
}

// ownFlakes returns the failure of work whose new tests fail at times.
func (r *runs) ownFlakes() *tasks.Error {
	added := r.added()
	for _, check := range r.work.Checks {
		own := slices.DeleteFunc(slices.Clone(check.FlakyTests), func(test results.Test) bool { return added[idOf(test)].Status == "" })
		switch {
		case len(own) > 0:
			return &tasks.Error{Kind: tasks.KindVerify, Message: fmt.Sprintf("its new test %s is flaky, since on the same files it both passed and failed: %s", nameOf(own[0]), own[0].Message)}
		case check.Flaky && len(check.Tests) == 0 && r.restored != nil && !slices.ContainsFunc(slices.Concat(r.base.Checks, r.restored.Checks), func(c CheckRun) bool { return c.Flaky }):
			return &tasks.Error{Kind: tasks.KindVerify, Message: fmt.Sprintf("with its change to %s, the check `%s` is flaky: on the same files it both passed and failed",
				enumerate(restoredNames(r.restores)), text.FirstLine(check.Command, 200))}
		}
	}
	return nil
}

func (r *Run) flakyNames() (names []string) {
	for _, check := range r.Checks {
		if names = append(names, namesOf(check.FlakyTests)...); check.Flaky && len(check.FlakyTests) == 0 {
			names = append(names, checkName(check))
		}
	}
	return names[:min(len(names), maxNames)]
}
