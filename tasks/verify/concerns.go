package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// concernsGate marks what in the evidence has been allowed or accepted. Of the rest, it tells the agent once.
type concernsGate struct{}

func (concernsGate) Judge(ctx context.Context, c Candidate) (_ Verdict, err error) {
	comparison, e := c.Comparison, &c.found.evidence
	if comparison == nil {
		return Verdict{}, nil
	}
	e.Commit, e.Base = comparison.Work, comparison.Base
	if e.NoChange, err = comparison.changesNothing(ctx); err != nil {
		return Verdict{}, err
	}
	e.NoChange = e.NoChange && comparison.Merges && !c.Landing
	for i, finding := range e.Findings {
		e.Findings[i].Standing = c.standingOf(finding)
	}
	e.BaseFailures = slices.Clone(e.BaseFailures)
	for i, failure := range e.BaseFailures {
		e.BaseFailures[i].Accepted = slices.Contains(comparison.AcceptedFailures, failure.ID) || slices.ContainsFunc(c.sameWork().BaseFailures, func(earlier tasks.BaseFailure) bool {
			return earlier.Accepted && earlier.Name == failure.Name
		})
	}

	var told []string
	if findings := OpenFindings(e); len(findings) > 0 && comparison.TellFindings {
		told = append(told, describeFindings(findings)+". Undo that, or say in your answer why the task needs it, and the user will decide")
	}
	if failures := OpenBaseFailures(e); len(failures) > 0 && comparison.TellBaseFailure {
		told = append(told, describeBaseFailures(failures, comparison.BaseName)+". If that is your task, mend it. If not, leave it and say so, and the user will decide")
	}
	if len(told) == 0 {
		return Verdict{}, nil
	}
	return Verdict{Next: TellAgent, Failure: &tasks.Error{Kind: tasks.KindVerify, Message: strings.Join(told, ". Also, ")}}, nil
}

// sameWork returns the task's earlier evidence if that is of the same commit, and else the zero value. What a person accepts covers only that.
func (c Candidate) sameWork() tasks.Evidence {
	if earlier := c.Task.Evidence; earlier != nil && earlier.Commit == c.Comparison.Work {
		return *earlier
	}
	return tasks.Evidence{}
}

func (c Candidate) standingOf(finding tasks.Finding) tasks.Standing {
	accepted := slices.ContainsFunc(c.sameWork().Findings, func(earlier tasks.Finding) bool {
		return earlier.ID == finding.ID && earlier.Standing == tasks.Accepted
	})
	counts := c.found.evidence.Tests
	noneLeft := finding.Kind != tasks.ChecksChanged && (counts == nil || counts.Passed == 0) // that is no change to tests
	switch {
	case accepted:
		return tasks.Accepted
	case c.Comparison.Standings[finding.ID] != "":
		return c.Comparison.Standings[finding.ID]
	case c.Task.AllowTestChanges && finding.Kind != tasks.Protected && finding.Kind != tasks.Intrusion && !noneLeft:
		return tasks.Allowed
	}
	return ""
}

// concerns says why only a person can let the work pass, or returns "".
func (c Candidate) concerns() string {
	if c.Comparison == nil {
		return ""
	}
	e := &c.found.evidence
	var reasons []string
	if e.NoChange && c.Comparison.NeedsChange {
		reasons = append(reasons, "it was to be merged, and changed nothing")
	}
	if findings := OpenFindings(e); len(findings) > 0 {
		reasons = append(reasons, describeFindings(findings))
	}
	if failures := OpenBaseFailures(e); len(failures) > 0 {
		reasons = append(reasons, describeBaseFailures(failures, c.Comparison.BaseName))
	}
	if review := e.Review; review != nil && review.Verdict == tasks.Unavailable && !c.Landing {
		reasons = append(reasons, fmt.Sprintf("its reviewer, %s, could not run: %s", review.Runtime, text.FirstLine(review.Text, 300)))
	}
	return strings.Join(reasons, "; ")
}

// OpenFindings returns the findings that wait for a person.
func OpenFindings(e *tasks.Evidence) []tasks.Finding {
	return slices.DeleteFunc(slices.Clone(e.Findings), func(f tasks.Finding) bool { return f.Standing != "" })
}

// OpenBaseFailures returns the failures that wait for a person.
func OpenBaseFailures(e *tasks.Evidence) []tasks.BaseFailure {
	return slices.DeleteFunc(slices.Clone(e.BaseFailures), func(f tasks.BaseFailure) bool { return f.Accepted })
}

// Verified reports whether work that has passed rests only on what the daemon saw, and on nothing that a person accepted. e may be nil.
func Verified(checks []tasks.Check, e *tasks.Evidence) bool {
	if len(checks) == 0 || slices.ContainsFunc(checks, func(c tasks.Check) bool { return !c.Passed }) {
		return false
	}
	return e == nil || !e.NoChange && (e.Review == nil || e.Review.Verdict == tasks.Approved) &&
		!slices.ContainsFunc(e.Findings, func(f tasks.Finding) bool { return f.Standing != tasks.Allowed })
}

func describeFindings(findings []tasks.Finding) string {
	var messages []string
	for _, finding := range findings {
		messages = append(messages, finding.Message)
	}
	return strings.Join(messages, "; ")
}

func describeBaseFailures(failures []tasks.BaseFailure, base string) string {
	var names []string
	said := ""
	for _, failure := range slices.Backward(failures) {
		if names = append(names, failure.Name); failure.Message != "" {
			said = ": " + text.Head(strings.Join(strings.Fields(failure.Message), " "), 300)
		}
	}
	slices.Reverse(names)
	return enumerate(names) + " also " + plural(len(names), "fails", "fail") + " on " + base + said
}
