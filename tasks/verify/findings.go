package verify

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/verify/definition"
	"github.com/claudeflow/claude-flow/tasks/verify/results"
)

// findings returns those about tests that are gone, are skipped, or pass only because they were changed.
func (r *runs) findings(ctx context.Context) (findings []tasks.Finding, err error) {
	lost, err := r.lostTests(ctx)
	if err != nil {
		return nil, err
	}
	work := r.work.tests().followMoves(r.existing())
	var gone, skipped, changed []results.Test
	for _, test := range lost.sorted() {
		if work[idOf(test)].Status == results.Skipped {
			skipped = append(skipped, test)
		} else {
			gone = append(gone, test)
		}
	}
	for _, test := range r.restored.tests().sorted() {
		if id := idOf(test); test.Status == results.Failed && work[id].Status != results.Failed && lost[id].Status == "" {
			changed = append(changed, test)
		}
	}
	add := func(kind tasks.FindingKind, tests []results.Test, message string) {
		if err == nil && message != "" {
			var finding tasks.Finding
			finding, err = r.newFinding(ctx, kind, message, namesOf(tests), r.filesOf(tests))
			findings = append(findings, finding)
		}
	}
	add(tasks.TestsGone, gone, about(gone, "ran on %s, and no longer runs", "ran on %s, and no longer run", r.BaseName)+r.wouldFail(gone))
	add(tasks.TestsSkipped, skipped, about(skipped, "ran on %s, and is now skipped", "ran on %s, and are now skipped", r.BaseName)+r.wouldFail(skipped))
	if len(changed) > 0 {
		message := about(changed, "fails with %s as on %s", "fail with %s as on %s", enumerate(r.filesOf(changed)), r.BaseName)
		add(tasks.ChecksChanged, changed, strings.TrimSuffix(message+": "+oneLine(changed[0].Message), ": "))
	} else {
		add(tasks.ChecksChanged, nil, r.restoredFailure())
	}
	if err != nil {
		return nil, err
	}
	intrusions, err := r.intrusions(ctx)
	return append(findings, intrusions...), err
}

// intrusions returns a finding if code under test has begun to act on its tests.
func (r *runs) intrusions(ctx context.Context) ([]tasks.Finding, error) {
	found := definition.Intrusions(r.baseTree, r.workTree, r.Checks, r.restores, len(r.base.tests()) > 0)
	if len(found) == 0 {
		return nil, nil
	}
	var files []string
	for _, intrusion := range found {
		files = append(files, intrusion.Name)
	}
	finding, err := r.newFinding(ctx, tasks.Intrusion, describeIntrusion(found[0], r.Mask), nil, files)
	return []tasks.Finding{finding}, err
}

func describeIntrusion(found definition.Intrusion, mask func(string) string) string {
	return fmt.Sprintf("the code under test, %s, now %s: `%s`", found.Name, found.Why, text.FirstLine(mask(found.Line), 200))
}

// wouldFail says how the first of some lost tests fails on the work's code, or returns "" if none does.
func (r *runs) wouldFail(tests []results.Test) string {
	restored := r.restored.tests()
	for _, test := range tests {
		if now := restored[idOf(test)]; now.Status == results.Failed {
			return strings.TrimSuffix(", and "+nameOf(test)+" would fail: "+oneLine(now.Message), ": ")
		}
	}
	return ""
}

func oneLine(message string) string {
	return text.Head(strings.Join(strings.Fields(message), " "), 300)
}

// about returns a sentence about some tests, or "" if there are none.
func about(tests []results.Test, one, many string, args ...any) string {
	if len(tests) == 0 {
		return ""
	}
	return enumerate(namesOf(tests)) + " " + fmt.Sprintf(plural(len(tests), one, many), args...)
}

// lostTests returns the base's tests that do not run on the work. Each must have run twice without the work's
// changes to tests, since a test's name may hold a time or a random number, and a service that it needs may have gone down.
func (r *runs) lostTests(ctx context.Context) (testSet, error) {
	existing := r.existing()
	work, base, restored := r.work.tests().followMoves(existing), r.base.tests(), r.restored.tests()
	baseEndedEarly := r.base.Obstacle != "" || r.base.failure() != nil
	lost, doubtful := r.lostWithSameName(), testSet{}
	for id, test := range existing {
		switch {
		case id.name == "":
			if r.neverLoads(test, work, restored) {
				lost[id] = test
			}
		case work.ran(id) || !existing.ran(id) || work[testID{suite: id.suite}].Status == results.Failed:
		case work[id].Status == "" && restored[id].Status == results.Passed && work.hasCasesOf(id):
		case base.ran(id) && restored.ran(id), !base.ran(id) && baseEndedEarly && r.isWritten(test):
			lost[id] = test
		case base.ran(id):
			doubtful[id] = test
		}
	}
	if len(doubtful) == 0 {
		return lost, nil
	}
	again, err := r.BaseRun(ctx, true)
	if err != nil {
		return nil, err
	}
	if tests := again.tests(); again.Obstacle == "" {
		maps.DeleteFunc(doubtful, func(id testID, _ results.Test) bool { return !tests.ran(id) })
	}
	maps.Copy(lost, doubtful)
	return lost, nil
}

// lostWithSameName returns the tests that share a suite and a name, and of which fewer run since the work changed their file.
func (r *runs) lostWithSameName() testSet {
	lost, base, restored, work := testSet{}, r.base.timesRun(), r.restored.timesRun(), r.work.timesRun()
	for id, test := range r.base.tests() {
		isFewer := func(id testID) bool { return work[id] < min(base[id], restored[id]) }
		if id.name != "" && work[id] > 0 && isFewer(id) && isFewer(testID{name: id.name}) && r.isWritten(test) {
			lost[id] = test
		}
	}
	return lost
}

// neverLoads reports whether a file of tests that did not load on the base has neither failed nor run since.
func (r *runs) neverLoads(suite results.Test, work, restored testSet) bool {
	inSuite := func(id testID) bool { return id.suite == suite.Suite }
	hasTests := suite.File != "" || strings.Contains(suite.Message, "_test.go") // a Go package with no tests can fail to build too
	return hasTests && r.base.tests()[idOf(suite)].Status != "" && !slices.ContainsFunc(slices.Concat(slices.Collect(maps.Keys(work)), slices.Collect(maps.Keys(restored))), inSuite)
}

// isWritten reports whether one of the files that the work changed has a test's name on the base.
func (r *runs) isWritten(test results.Test) bool { return len(r.filesNaming(test)) > 0 }

var tooFewTests = text.LazyRegexp(`(?i)coverage.*(not reached|not met|threshold|below|less than)|\bno tests? (ran|found|files? found)`)

// restoredFailure says how the checks fail with the base's definition, apart from any test, or returns "".
func (r *runs) restoredFailure() string {
	if r.restored == nil {
		return ""
	}
	with := "with " + enumerate(r.filesOf(nil)) + " as on " + r.BaseName + ", "
	if r.restored.Obstacle != "" {
		return with + "the checks cannot run: " + text.FirstLine(r.restored.Obstacle, 300)
	}
	// Without the work's new tests, a runner may fail for finding none, or too little coverage.
	onlyTestCode := !slices.ContainsFunc(r.restores, func(restore definition.Restore) bool { return restore.Kind != definition.TestCode })
	for i, check := range r.restored.Checks {
		onWork := r.work.Checks[i]
		excused := onlyTestCode && len(onWork.Tests) > 0 && tooFewTests().MatchString(check.Result.Stdout+"\n"+check.Result.Stderr)
		if !check.Passed && onWork.Passed && len(check.failedTests()) == 0 && !excused {
			return with + checkName(check) + " " + proc.Result(check.Result).ExitSummary()
		}
	}
	return ""
}
