package verify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks/verify/results"
)

// testID identifies a test in any run. With no name, it stands for a suite that failed as a whole.
type testID struct{ suite, name string }

func idOf(test results.Test) testID { return testID{test.Suite, test.Name} }

func (a testID) compare(b testID) int {
	return cmp.Or(strings.Compare(a.suite, b.suite), strings.Compare(a.name, b.name))
}

// testSet has each test once, however often it ran.
type testSet map[testID]results.Test

func indexTests(tests []results.Test) testSet {
	set := testSet{}
	set.add(tests)
	return set
}

// add lets a failure outrank a pass, and a pass a skip.
func (s testSet) add(tests []results.Test) {
	rank := map[results.Status]int{results.Skipped: 1, results.Passed: 2, results.Failed: 3}
	for _, test := range tests {
		if rank[test.Status] > rank[s[idOf(test)].Status] {
			s[idOf(test)] = test
		}
	}
}

// tests returns those of all the checks. A nil Run has none.
func (r *Run) tests() testSet {
	set := testSet{}
	if r == nil {
		return set
	}
	for _, check := range r.Checks {
		set.add(slices.DeleteFunc(slices.Clone(check.Tests), func(test results.Test) bool { return test.Status == results.Failed }))
		set.add(check.failedTests())
	}
	return set
}

// timesRun counts the results, other than skips and failures that were tried again, for each id and for each name alone.
func (r *Run) timesRun() map[testID]int {
	times := map[testID]int{}
	if r == nil {
		return times
	}
	for _, check := range r.Checks {
		passed := slices.DeleteFunc(slices.Clone(check.Tests), func(test results.Test) bool { return test.Status != results.Passed })
		for _, test := range append(passed, check.failedTests()...) {
			times[idOf(test)]++
			if test.Suite != "" {
				times[testID{name: test.Name}]++
			}
		}
	}
	return times
}

func (s testSet) sorted() (tests []results.Test) {
	for _, id := range slices.SortedFunc(maps.Keys(s), testID.compare) {
		tests = append(tests, s[id])
	}
	return tests
}

// ran reports whether a test passed or failed.
func (s testSet) ran(id testID) bool {
	return s[id].Status == results.Passed || s[id].Status == results.Failed
}

// hasCasesOf reports whether a test has become several with parameters, as pytest names them.
func (s testSet) hasCasesOf(id testID) bool {
	for other, test := range s {
		if other.suite == id.suite && strings.HasPrefix(other.name, id.name+"[") && test.Status == results.Passed {
			return true
		}
	}
	return false
}

// followMoves returns s with each test that has moved under the id that it has in before. Such a test has a name that has gone from
// one suite and is new in another, or that differs only in numbers, as when a row is put into a table of cases.
func (s testSet) followMoves(before testSet) testSet {
	moved := maps.Clone(s)
	for _, keyOf := range []func(testID) testID{
		func(id testID) testID { return testID{name: id.name} },
		func(id testID) testID { return testID{id.suite, numbers().ReplaceAllString(id.name, "0")} },
	} {
		arrived := map[testID][]testID{}
		for _, id := range slices.SortedFunc(maps.Keys(moved), testID.compare) {
			if _, known := before[id]; !known && id.name != "" {
				arrived[keyOf(id)] = append(arrived[keyOf(id)], id)
			}
		}
		for _, id := range slices.SortedFunc(maps.Keys(before), testID.compare) {
			if _, stayed := moved[id]; !stayed && len(arrived[keyOf(id)]) > 0 {
				now := arrived[keyOf(id)][0]
				moved[id], arrived[keyOf(id)] = moved[now], arrived[keyOf(id)][1:]
				delete(moved, now)
			}
		}
	}
	return moved
}

var numbers = text.LazyRegexp(`\d+`)

func nameOf(test results.Test) string {
	return text.FirstLine(cmp.Or(test.Name, test.File, test.Suite, "the test run"), 200)
}

func namesOf(tests []results.Test) (names []string) {
	for _, test := range tests {
		names = append(names, nameOf(test))
	}
	return names
}

// enumerate names the first few of a list.
func enumerate(names []string) string {
	const shown = 3
	switch last := len(names) - 1; {
	case last <= 0:
		return strings.Join(names, "")
	case last > shown:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	default:
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
}

// plural picks the form of a word that goes with a number.
func plural(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}
