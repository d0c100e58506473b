package verify

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/verify/results"
)

// A failure's id is a digest of its test or check, a dot, and a digest of how it failed. So to accept one
// does not cover work that makes the same test fail in another way.

const maxBaseFailures = 100

// attribute returns the first failure that is the work's own. If there is none, it returns those that the base has too.
func (r *runs) attribute() (own *tasks.Error, shared []tasks.BaseFailure) {
	for i, check := range r.work.Checks {
		onBase := CheckRun{Check: tasks.Check{Passed: true}} // what is not known to fail there is the work's
		if r.base.Obstacle == "" {
			onBase = r.base.Checks[i]
		}
		failed, before := check.failedTests(), indexTests(onBase.Tests)
		failedBefore := indexTests(onBase.failedTests()).followMoves(indexTests(check.Tests))
		fresh := slices.DeleteFunc(slices.Clone(failed), func(test results.Test) bool { return failedBefore[idOf(test)].Status != "" })
		switch {
		case len(fresh) > 0:
			return check.blame(fresh), nil
		case check.Passed && (len(failed) == 0 || onBase.Passed): // the check may be meant to ignore some failures
		case check.Passed, onBase.Passed:
			return check.blame(failed), nil
		case len(failed) > 0:
			for _, test := range failed {
				failure := tasks.BaseFailure{ID: testFailureID(test), Name: nameOf(test), Message: test.Message, StopsTests: test.Name == "" && !check.hasPassingTest()}
				if there := failedBefore[idOf(test)].Message; there != test.Message {
					failure.Message = "there with " + text.Head(there, 140) + "\nand here with " + test.Message
				}
				shared = append(shared, failure)
			}
		case len(onBase.failedTests()) > 0 || len(before) > 0 && len(check.Tests) == 0: // it fails at another step
			return check.blame(nil), nil
		default:
			failure := tasks.BaseFailure{ID: checkFailureID(check), Name: checkName(check), Message: "it " + proc.Result(check.Result).ExitSummary()}
			if failure.ID != checkFailureID(onBase) {
				failure.Message = "its output differs, and here " + failure.Message
			}
			shared = append(shared, failure)
		}
	}
	slices.SortStableFunc(shared, func(a, b tasks.BaseFailure) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.ID, b.ID))
	})
	shared = slices.CompactFunc(shared, func(a, b tasks.BaseFailure) bool { return a.ID == b.ID })
	if len(shared) > maxBaseFailures { // the rest are accepted only as a whole
		var ids []string
		for _, failure := range shared[maxBaseFailures:] {
			ids = append(ids, failure.ID)
		}
		shared = append(shared[:maxBaseFailures], tasks.BaseFailure{ID: digest(ids...), Name: fmt.Sprintf("%d other tests", len(ids))})
	}
	return nil, shared
}

func (c CheckRun) hasPassingTest() bool {
	return slices.ContainsFunc(c.Tests, func(test results.Test) bool { return test.Status == results.Passed })
}

func checkFailureID(check CheckRun) string {
	return digest(check.Command) + "." + digestOfOutput(check.Result.Stdout+"\n"+check.Result.Stderr)
}

func testFailureID(test results.Test) string {
	return digest(test.Suite, test.Name) + "." + digestOfOutput(test.Message)
}

// mended returns the ids of the failures whose test or check passes in this run.
func (r *Run) mended(ids []string) []string {
	if len(ids) == 0 {
		return nil
	}
	passes, tests := map[string]bool{}, r.tests()
	for _, check := range r.Checks {
		passes[digest(check.Command)] = check.Passed
	}
	for id, test := range tests {
		if test.Status == results.Passed {
			passes[digest(id.suite, id.name)], passes[digest(id.suite, "")] = true, tests[testID{suite: id.suite}].Status == ""
		}
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		subject, _, _ := strings.Cut(id, ".")
		return !passes[subject]
	})
}

// incidental matches what differs between two runs that fail alike: the name of the checkout, and numbers such as times.
var incidental = text.LazyRegexp(`(task|base)_\w+|0x[0-9a-f]+|\d+`)

func digestOfOutput(output string) string {
	lines := strings.Split(incidental().ReplaceAllString(output, ""), "\n")
	return digest(slices.Sorted(slices.Values(lines))...)
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}
