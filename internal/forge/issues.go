package forge

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Issue is an open issue.
type Issue struct {
	Number           int
	URL, Title, Body string
	// Doubt says why it cannot be shown that someone with write access has asked for this very text. The text is then not for an agent.
	Doubt string
	// ByOutsider says that an issue which is not in doubt has an author without write access. Like Doubt, it is not set for one that is known.
	ByOutsider bool
}

// listedIssue is an issue with what decides whether it is trusted.
type listedIssue struct {
	Issue
	author  string
	labels  []string
	updated time.Time
}

func (i listedIssue) has(label string) bool {
	return slices.ContainsFunc(i.labels, func(name string) bool { return strings.EqualFold(name, label) })
}

// labelling is the last time that a label was put on an issue.
type labelling struct {
	by string
	at time.Time
}

func (r *repository) Issues(ctx context.Context, label string, known func(number int) bool) (issues []Issue, err error) {
	listed, err := r.driver.issues(ctx, label)
	if err != nil {
		return nil, r.explain(err, "listing the issues with the label %s", label)
	}
	// Gitea ignores a label that it does not know, and a list can shift between its pages.
	listed = slices.DeleteFunc(listed, func(i listedIssue) bool { return !i.has(label) })
	slices.SortFunc(listed, func(a, b listedIssue) int { return a.Number - b.Number })
	v := trustChecker{driver: r.driver, label: label, writers: newWriters(r.driver)}
	for _, issue := range slices.CompactFunc(listed, func(a, b listedIssue) bool { return a.Number == b.Number }) {
		if !known(issue.Number) {
			if issue.Issue, err = v.check(ctx, issue); err != nil {
				return nil, r.explain(err, "finding out who has labelled issue %d", issue.Number)
			}
		}
		issues = append(issues, issue.Issue)
	}
	return issues, nil
}

// trustChecker decides which issues are trusted.
type trustChecker struct {
	driver  driver
	label   string
	writers writers
}

// check returns the issue with its Doubt. An author can edit an issue, and neither forge's REST API tells an edit from any other change.
// So the issue of an author without write access must not have changed at all since it was labelled.
func (v trustChecker) check(ctx context.Context, listed listedIssue) (Issue, error) {
	doubt := func(format string, args ...any) Issue {
		listed.Doubt = fmt.Sprintf(format, args...) + "; to have it taken, read it, remove the label, and add that again"
		return listed.Issue
	}
	labelled, err := v.driver.labelling(ctx, listed.Number, v.label)
	if err != nil || labelled.by == "" {
		return doubt("the forge does not say who labelled it"), err
	}
	if can, err := v.writers.has(ctx, labelled.by); !can {
		return doubt("it was labelled by %s, who is not known to have write access", labelled.by), err
	}
	if can, err := v.writers.has(ctx, listed.author); can || err != nil {
		return listed.Issue, err
	}
	now, err := v.driver.issue(ctx, listed.Number) // the list may be from before the label
	if err != nil || now.updated.IsZero() || now.updated.After(labelled.at) {
		return doubt("it has changed since %s labelled it, and its author, who has no write access, may have edited it", labelled.by), err
	}
	now.ByOutsider = true
	return now.Issue, nil
}
