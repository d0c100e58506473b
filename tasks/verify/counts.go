package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/verify/definition"
	"github.com/claudeflow/claude-flow/tasks/verify/results"
)

func countTests(tests testSet) *tasks.TestCounts {
	if len(tests) == 0 {
		return nil
	}
	counts := &tasks.TestCounts{}
	for _, test := range tests {
		switch {
		case test.Name == "": // a suite that did not load
		case test.Status == results.Passed:
			counts.Passed++
		case test.Status == results.Failed:
			counts.Failed++
		default:
			counts.Skipped++
		}
	}
	return counts
}

// countChanges counts the tests that the work fixes and adds. It runs those that it adds on the base's code, unless that is known.
func (r *runs) countChanges(ctx context.Context, c Candidate) error {
	counts := c.found.evidence.Tests
	if counts == nil {
		return nil
	}
	base, added, restored := r.base.tests(), r.added(), r.restored.tests()
	for id, test := range r.work.tests().followMoves(r.existing()) {
		didNotLoad := base[id].Status == "" && base[testID{suite: id.suite}].Status == results.Failed
		if test.Status == results.Passed && added[id].Status == "" && (base[id].Status == results.Failed || didNotLoad) && (r.restored == nil || restored[id].Status == results.Passed) {
			counts.Fixed++
		}
	}
	for _, test := range added {
		if test.Status == results.Passed {
			c.found.addedAndPassed++
		}
	}
	if counts.Added = len(added); counts.Added == 0 || r.Batch != nil {
		return nil
	}
	if earlier := c.Task.Evidence; earlier != nil && earlier.Commit == r.Work && earlier.Tests != nil && earlier.Tests.Added == counts.Added {
		counts.FailWithoutChange = earlier.Tests.FailWithoutChange
		return nil
	}
	without, err := r.runWithoutChange(ctx, c)
	if err != nil || without.Obstacle != "" {
		return err
	}
	failing, tests := 0, without.tests()
	for id, test := range added {
		if test.Status == results.Passed && (tests[id].Status == results.Failed || tests[id].Status == "" && without.failure() != nil) {
			failing++
		}
	}
	counts.FailWithoutChange = &failing
	return nil
}

// runWithoutChange runs the work's tests on the base's code.
func (r *runs) runWithoutChange(ctx context.Context, c Candidate) (*Run, error) {
	base, work, err := r.trees(ctx)
	if err != nil {
		return nil, err
	}
	restores, err := definition.Restores(work, base, r.Checks)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(c.Log, "verify: also its new tests on the code of %s\n", r.BaseName)
	return r.runRestored(ctx, r.Base, base, work, restores)
}

// summarize says in a line what the evidence shows.
func summarize(e *tasks.Evidence, checks []tasks.Check) string {
	var parts []string
	add := func(when bool, format string, args ...any) {
		if when {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	add(e.NoChange, "nothing was changed")
	add(len(checks) == 0, "no checks")
	if t := e.Tests; t != nil {
		add(true, "%d %s", t.Passed, plural(t.Passed, "test passes", "tests pass"))
		add(t.Failed > 0, "%d %s", t.Failed, plural(t.Failed, "fails", "fail"))
		add(t.Skipped > 0, "%d skipped", t.Skipped)
		add(t.Fixed > 0, "%d fixed", t.Fixed)
		add(t.Added > 0, "%d added", t.Added)
		if n := t.FailWithoutChange; n != nil {
			parts[len(parts)-1] += fmt.Sprintf(", of which %d %s without the change", *n, plural(*n, "fails", "fail"))
		}
		lost := e.BaseUnknown != "" || slices.ContainsFunc(e.Findings, func(f tasks.Finding) bool {
			return f.Kind == tasks.TestsGone || f.Kind == tasks.TestsSkipped || f.Kind == tasks.TestsUnjudged
		})
		add(e.Base != "" && !lost && t.Skipped == 0, "none removed or skipped")
		add(e.Base != "" && !lost && t.Skipped > 0, "none removed or newly skipped")
	} else if len(checks) > 0 {
		passed := len(slices.DeleteFunc(slices.Clone(checks), func(c tasks.Check) bool { return !c.Passed }))
		add(true, "%d of %d %s, with no results for single tests", passed, len(checks), plural(len(checks), "check passes", "checks pass"))
	}
	add(len(e.Edited) > 0, "%d %s edited", len(e.Edited), plural(len(e.Edited), "test file", "test files"))
	add(e.BaseUnknown != "", "the checks could not run on the base")
	add(len(e.Flaky) > 0, "%d flaky", len(e.Flaky))
	add(len(e.BaseFailures) > 0, "what fails also fails on the base")
	add(len(e.Findings) > 0, "%d %s", len(e.Findings), plural(len(e.Findings), "finding", "findings"))
	if review := e.Review; review != nil {
		add(true, "review by %s: %s", review.Runtime, review.Verdict)
	}
	return strings.Join(parts, "; ")
}
