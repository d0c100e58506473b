package verify

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/verify/definition"
	"github.com/claudeflow/claude-flow/tasks/verify/results"
)

// testsGate compares how the checks went on the work with how they go on the base, and on the work with the base's definition of them.
// It rejects work for a failure that the base does not have. What else differs goes into the evidence.
type testsGate struct{}

// runs are the runs of the checks that are compared.
type runs struct {
	*Comparison
	work, base *Run
	// restores put the base's definition of the checks into the work, and restored is the run of that. It is nil if there are none.
	restores []definition.Restore
	restored *Run
	// baseContent has the restored files that have been read.
	baseContent map[string][]byte
}

func (testsGate) Judge(ctx context.Context, c Candidate) (verdict Verdict, err error) {
	defer func() { c.found.compared = err == nil && verdict.Failure == nil }()
	work, evidence := c.found.run, &c.found.evidence
	if c.Comparison != nil {
		work.noteEarlierFailures(c.Comparison.FailedBefore)
	}
	evidence.Tests, evidence.Flaky = countTests(work.tests()), work.flakyNames()
	if c.Comparison == nil || len(work.Checks) == 0 || c.Task.Command != "" && work.failsWithoutTests(c.Comparison.AcceptedFailures) { // such a check is of what the command made
		return Verdict{Failure: work.failure()}, nil
	}
	r := &runs{Comparison: c.Comparison, work: work, baseContent: map[string][]byte{}}
	if r.base, err = r.BaseRun(ctx, false); err != nil {
		return Verdict{}, err
	}
	failure, shared := r.attribute()
	// A service may have been down then, or be down now. A set-up that failed beside the agent may pass alone.
	if stale := r.base.Cached && (failure != nil && r.Batch == nil || len(shared) > 0); (stale || r.base.Obstacle != "") && !r.base.TimedOut {
		if r.base, err = r.BaseRun(ctx, true); err != nil {
			return Verdict{}, err
		}
		failure, shared = r.attribute()
	}
	if c.found.mended = r.base.mended(r.AcceptedFailures); failure != nil {
		return Verdict{Failure: failure}, nil
	}
	evidence.BaseFailures, c.found.passesOnBase = shared, r.base.Obstacle == "" && r.base.failure() == nil
	c.found.failOnBase = []string{}
	for _, check := range r.base.Checks {
		if !check.Passed {
			c.found.failOnBase = append(c.found.failOnBase, check.Command)
		}
	}

	if err := r.runWithBaseDefinition(ctx, c); err != nil {
		return Verdict{}, err
	}
	if evidence.Tests == nil && len(r.existing()) > 0 { // none is left, which differs from a check that never reports any
		evidence.Tests = &tasks.TestCounts{}
	}
	evidence.BaseUnknown = text.FirstLine(r.base.Obstacle, 500)
	if failure := r.ownFlakes(); failure != nil {
		return Verdict{Failure: failure}, nil
	}
	if evidence.Findings, err = r.findings(ctx); err != nil {
		return Verdict{}, err
	}
	if err := r.judgeEdits(ctx, evidence); err != nil {
		return Verdict{}, err
	}
	if err := r.judgeUnreported(ctx, evidence); err != nil {
		return Verdict{}, err
	}
	return Verdict{}, r.countChanges(ctx, c)
}

func (r *runs) runWithBaseDefinition(ctx context.Context, c Candidate) error {
	base, work, err := r.trees(ctx)
	if err != nil {
		return err
	}
	files := map[string]bool{}
	for _, set := range []testSet{r.base.tests(), r.work.tests()} {
		for _, test := range set {
			files[test.File] = true
		}
	}
	delete(files, "")
	r.Checks.TestFiles = slices.Sorted(maps.Keys(files))
	if r.restores, err = definition.Restores(base, work, r.Checks); err != nil || len(r.restores) == 0 {
		return err
	}
	fmt.Fprintf(c.Log, "verify: also with %s as on %s\n", enumerate(restoredNames(r.restores)), r.BaseName)
	r.restored, err = r.runRestored(ctx, r.Commit, work, base, r.restores)
	return err
}

func restoredNames(restores []definition.Restore) (names []string) {
	for _, restore := range restores {
		names = append(names, restore.Name)
	}
	return names
}

// existing returns the tests that the base has. Those that could not run there may have run with the work's code.
func (r *runs) existing() testSet {
	set := r.restored.tests()
	maps.Copy(set, r.base.tests())
	return set
}

// added returns the work's own new tests.
func (r *runs) added() testSet {
	if r.restored == nil { // it touched no test
		return nil
	}
	existing := r.existing()
	set := r.work.tests().followMoves(existing)
	maps.DeleteFunc(set, func(id testID, _ results.Test) bool { return id.name == "" || existing[id].Status != "" })
	return set
}

// failsWithoutTests reports whether a check fails with no failing test, other than in a way that has been accepted.
func (r *Run) failsWithoutTests(accepted []string) bool {
	return slices.ContainsFunc(r.Checks, func(c CheckRun) bool {
		return !c.Passed && len(c.failedTests()) == 0 && !slices.Contains(accepted, checkFailureID(c))
	})
}

func checkName(c CheckRun) string { return "the check `" + text.FirstLine(c.Command, 200) + "`" }
