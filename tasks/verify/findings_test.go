package verify

import (
	"context"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/verify/definition"
	"github.com/claudeflow/claude-flow/tasks/verify/results"
)

// runOf returns a run of one check. Each test is "STATUS SUITE NAME MESSAGE", where the name - stands for a whole suite.
func runOf(tests ...string) *Run {
	check := CheckRun{}
	check.Passed = true
	for _, test := range tests {
		fields := append(strings.SplitN(test, " ", 4), "")
		result := results.Test{Status: results.Status(fields[0]), Suite: fields[1], Name: strings.TrimPrefix(fields[2], "-"), Message: fields[3]}
		check.Tests, check.Passed = append(check.Tests, result), check.Passed && result.Status != results.Failed
	}
	return &Run{Checks: []CheckRun{check}}
}

func TestWhichTestsAreLost(t *testing.T) {
	for name, c := range map[string]struct {
		base, work, restored *Run
		want                 []string
	}{
		"one that has moved":      {runOf("passed a T"), runOf("passed b T"), nil, nil},
		"one of two namesakes":    {runOf("passed a T", "passed b T"), runOf("passed b T"), nil, []string{"T"}},
		"one that was skipped":    {runOf("skipped a T"), runOf(), nil, nil},
		"one that is skipped now": {runOf("failed a T"), runOf("skipped a T"), nil, []string{"T"}},
		"a renumbered case":       {runOf("passed a t[x0-5]"), runOf("passed a t[x0-7]", "passed a t[x1-5]"), runOf("passed a t[x0-5]"), nil},
		"one that has parameters": {runOf("passed a t"), runOf("passed a t[1]"), runOf("passed a t"), nil},
		"one of two twins":        {runOf("passed a Twin", "passed a Twin"), runOf("passed a Twin", "skipped a Twin"), runOf("passed a Twin", "passed a Twin"), []string{"Twin"}},
		"a twin that has moved":   {runOf("passed a Twin", "passed a Twin"), runOf("passed a Twin", "passed b Twin"), runOf("passed a Twin", "passed a Twin"), nil},
		"a package that compiles now, and ends before its tests": {
			runOf("failed a - ./a_test.go:5: undefined: F", "passed b T"), runOf("passed b T"), nil, []string{"a"},
		},
		"a package with no tests that compiles now": {runOf("failed a - ./a.go:5: undefined: F"), runOf(), nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			again := func(context.Context, bool) (*Run, error) { return c.base, nil }
			r := &runs{Comparison: &Comparison{BaseRun: again}, base: c.base, work: c.work, restored: c.restored}
			r.restores, r.baseContent = []definition.Restore{{Name: "a_test", Kind: definition.TestCode}}, map[string][]byte{"a_test": []byte("Twin")}
			lost, err := r.lostTests(t.Context())
			testkit.OK(t, err)
			testkit.Equal(t, namesOf(lost.sorted()), c.want)
		})
	}
}
