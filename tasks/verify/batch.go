package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/claudeflow/claude-flow/tasks"
)

// Batch is for the work of several tasks that is judged together. Each has passed alone.
type Batch struct {
	// AddedTests is how many tests they add between them.
	AddedTests int
}

// batchGate rejects a batch in which a test that one task adds does not pass. The base lacks it, so no other gate would miss it.
type batchGate struct{}

func (batchGate) Judge(_ context.Context, c Candidate) (Verdict, error) {
	if c.Comparison == nil || c.Comparison.Batch == nil || c.found.addedAndPassed >= c.Comparison.Batch.AddedTests {
		return Verdict{}, nil
	}
	return Verdict{Failure: &tasks.Error{Kind: tasks.KindVerify,
		Message: fmt.Sprintf("the tasks add %d tests, of which %d pass together", c.Comparison.Batch.AddedTests, c.found.addedAndPassed)}}, nil
}

// AfterBatch returns the evidence of a task's own change, with what failed in the batch that it has passed in.
func AfterBatch(own tasks.Evidence, batch *tasks.Evidence, checks []tasks.Check) *tasks.Evidence {
	own.BaseFailures = batch.BaseFailures
	if own.Tests != nil && batch.Tests != nil {
		counts := *own.Tests
		counts.Passed, counts.Failed, counts.Skipped = batch.Tests.Passed, batch.Tests.Failed, batch.Tests.Skipped
		own.Tests = &counts
	}
	return WithFlaky(own, batch.Flaky, checks)
}

// WithFlaky returns evidence with the tests that were flaky in another run on the same work.
func WithFlaky(e tasks.Evidence, flaky []string, checks []tasks.Check) *tasks.Evidence {
	e.Flaky = slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.Flaky, flaky))))
	e.Summary = summarize(&e, checks)
	return &e
}

// FitsBatch reports whether work with some evidence can be judged with other work. It may be nil.
func FitsBatch(e *tasks.Evidence) bool {
	return e != nil && len(e.Findings) == 0 && e.BaseUnknown == "" && (e.Review == nil || e.Review.Verdict == tasks.Approved) &&
		!slices.ContainsFunc(e.BaseFailures, func(f tasks.BaseFailure) bool { return f.StopsTests })
}
