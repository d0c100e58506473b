package forge_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/claudeflow/claude-flow/internal/forge"
	"github.com/claudeflow/claude-flow/internal/forge/forgetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func (r *rig) testIssues(t *testing.T) {
	list := func(label string, known ...int) []forge.Issue {
		t.Helper()
		issues, err := r.forge.Issues(t.Context(), label, func(number int) bool { return slices.Contains(known, number) })
		testkit.OK(t, err)
		return issues
	}
	r.OpenIssue(forgetest.Writer, "No label", "")
	testkit.Equal(t, list("to do"), nil)
	r.Label(forgetest.Owner, r.propose(t, "labelled").Number, "to do")

	var numbers []int
	for i, author := range []forgetest.Person{forgetest.Writer, forgetest.Outsider, forgetest.Outsider, forgetest.Outsider} {
		numbers = append(numbers, r.OpenIssue(author, fmt.Sprint("Issue ", i), "As it was read."))
		r.Label(forgetest.Writer, numbers[i], "other")
		r.Label(forgetest.Writer, numbers[i], "to do")
	}
	r.EditIssue(forgetest.Writer, numbers[0], "By its author.")
	r.EditIssue(forgetest.Outsider, numbers[1], "By its author.")
	r.EditIssue(forgetest.Outsider, numbers[2], "By its author.")
	r.Label(forgetest.Writer, numbers[1], "other")
	r.Label(forgetest.Owner, numbers[2], "to do")
	issues := list("to do")
	testkit.Equal(t, len(issues), 4)
	testkit.Has(t, issues[0].URL, fmt.Sprint("/issues/", numbers[0]))
	testkit.Has(t, issues[1].Doubt, "has changed since writer labelled it")
	testkit.Equal(t, []string{issues[0].Doubt + issues[0].Body, issues[2].Doubt + issues[2].Body}, []string{"By its author.", "By its author."})
	testkit.Equal(t, issues[3], forge.Issue{Number: numbers[3], URL: issues[3].URL, Title: "Issue 3", Body: "As it was read.", ByOutsider: true})
	testkit.Equal(t, issues[0].ByOutsider, false)

	r.Revoke(forgetest.Writer)
	defer r.Grant(forgetest.Writer)
	issues = list("to do", numbers[3])
	testkit.Has(t, issues[0].Doubt, "labelled by writer, who is not known to have write access")
	testkit.Equal(t, issues[2].Doubt+issues[3].Doubt, "")
}
