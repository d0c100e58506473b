package verify

import (
	"cmp"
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
	e.Commit, e.Base, e.Accepted = comparison.Work, comparison.Base, c.sameWork().Accepted
	if e.NoChange, err = comparison.changesNothing(ctx); err != nil {
		return Verdict{}, err
	}
	e.NoChange = e.NoChange && !c.Landing && (comparison.Merges || c.found.passesOnBase && c.Task.Command == "")
	for i, finding := range e.Findings {
		e.Findings[i].Standing = c.standingOf(finding)
	}
	e.BaseFailures = slices.Clone(e.BaseFailures)
	for i, failure := range e.BaseFailures {
		e.BaseFailures[i].Accepted = !failure.StopsTests && slices.Contains(comparison.AcceptedFailures, failure.ID) || slices.ContainsFunc(c.sameWork().BaseFailures, func(earlier tasks.BaseFailure) bool {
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
	inherited := cmp.Or(c.Comparison.Standings[finding.ID], weakest(c.Comparison.Standings, TestKeys(finding)))
	counts := c.found.evidence.Tests
	noneLeft := counts == nil && finding.Kind == tasks.TestsUnjudged || counts != nil && counts.Passed == 0 && finding.Kind != tasks.ChecksChanged // that is no change to tests
	switch {
	case accepted:
		return tasks.Accepted
	case inherited != "":
		return inherited
	case c.Task.AllowTestChanges && finding.Kind != tasks.Protected && finding.Kind != tasks.Intrusion && !noneLeft:
		return tasks.Allowed
	}
	return ""
}

// TestKeys returns a key for each test that a finding says is gone or skipped, since work may build on several tasks that each removed some.
// It returns nil unless the finding's names tell all of them apart.
func TestKeys(finding tasks.Finding) (keys []string) {
	distinct := slices.Compact(slices.Sorted(slices.Values(finding.Tests)))
	if finding.Kind != tasks.TestsGone && finding.Kind != tasks.TestsSkipped || len(distinct) != len(finding.Tests) || len(distinct) >= maxNames {
		return nil
	}
	for _, name := range distinct {
		keys = append(keys, digest(string(finding.Kind), name))
	}
	return keys
}

// weakest returns the standing that holds for all of some keys.
func weakest(standings map[string]tasks.Standing, keys []string) tasks.Standing {
	for _, standing := range []tasks.Standing{"", tasks.Inherited, tasks.Accepted, tasks.Allowed} {
		if slices.ContainsFunc(keys, func(key string) bool { return standings[key] == standing }) {
			return standing
		}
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
	if earlier := c.sameWork(); e.BaseUnknown != "" && (!earlier.Accepted || earlier.BaseUnknown == "") {
		reasons = append(reasons, fmt.Sprintf("the checks could not run on %s, so its tests are not known: %s", c.Comparison.BaseName, e.BaseUnknown))
	}
	if review := e.Review; review != nil && review.Verdict == tasks.Unavailable && (!c.Landing || !e.Accepted) {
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
	return e == nil || !e.NoChange && e.BaseUnknown == "" && (e.Review == nil || e.Review.Verdict == tasks.Approved) &&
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
			said = ": " + oneLine(failure.Message)
		}
	}
	slices.Reverse(names)
	return enumerate(names) + " also " + plural(len(names), "fails", "fail") + " on " + base + said
}
