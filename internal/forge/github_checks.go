package forge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-github/v93/github"

	"github.com/claudeflow/claude-flow/internal/text"
)

const (
	maxDetails = 8 << 10
	actionsApp = "github-actions"
)

func (g *githubDriver) failures(ctx context.Context, commit string) ([]Failure, error) {
	failures, err := g.failedStatuses(ctx, commit)
	if err != nil {
		return nil, err
	}
	runs, err := g.latestCheckRuns(ctx, commit)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		// action_required is left out: it asks a person for something, such as leave to run.
		if !slices.Contains([]string{"failure", "timed_out", "startup_failure"}, run.GetConclusion()) {
			continue
		}
		// An app may use one run again for a new result.
		id := fmt.Sprintf("check-%d-%d", run.GetID(), run.GetCompletedAt().Unix())
		details, err := g.details(ctx, id, run)
		if err != nil {
			return nil, fmt.Errorf("reading why %s failed: %w", run.GetName(), err)
		}
		failures = append(failures, Failure{ID: id, Name: run.GetName(), Details: details, URL: cmp.Or(run.GetHTMLURL(), run.GetDetailsURL())})
	}
	return failures, nil
}

func (g *githubDriver) failedStatuses(ctx context.Context, commit string) (failures []Failure, _ error) {
	for options := fullPages; ; {
		combined, reply, err := g.client().Repositories.GetCombinedStatus(ctx, g.owner, g.name, commit, &options)
		if err != nil {
			return nil, err
		}
		for _, s := range combined.GetStatuses() {
			if s.GetState() == "failure" || s.GetState() == "error" {
				failures = append(failures, Failure{ID: fmt.Sprint("status-", s.GetID()), Name: s.GetContext(), Details: text.Head(s.GetDescription(), maxDetails), URL: s.GetTargetURL()})
			}
		}
		if options.Page = reply.NextPage; options.Page == 0 {
			return failures, nil
		}
	}
}

// latestCheckRuns returns, oldest first, the runs that no other has replaced. GitHub leaves out only those replaced within a suite.
// But a workflow that is started again, as when a title is edited, gets a new suite; and two workflows may have jobs of one name.
func (g *githubDriver) latestCheckRuns(ctx context.Context, commit string) ([]*github.CheckRun, error) {
	var runs []*github.CheckRun
	jobs, repeated := map[string]bool{}, false
	for run, err := range g.client().Checks.ListCheckRunsForRefIter(ctx, g.owner, g.name, commit, &github.ListCheckRunsOptions{Filter: new("latest"), ListOptions: fullPages}) {
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
		if run.GetApp().GetSlug() == actionsApp {
			repeated = repeated || jobs[run.GetName()]
			jobs[run.GetName()] = true
		}
	}
	var replaced map[int64]bool
	if repeated {
		var err error
		if replaced, err = g.replacedSuites(ctx, commit); err != nil {
			return nil, fmt.Errorf("listing the runs of workflows: %w", err)
		}
	}
	slices.SortFunc(runs, func(a, b *github.CheckRun) int { return cmp.Compare(a.GetID(), b.GetID()) })
	return slices.DeleteFunc(runs, func(run *github.CheckRun) bool { return replaced[run.GetCheckSuite().GetID()] }), nil
}

// replacedSuites returns the suites whose workflow has been started again by the same kind of event. If the token may not know, it returns none.
func (g *githubDriver) replacedSuites(ctx context.Context, commit string) (map[int64]bool, error) {
	type trigger struct {
		workflow int64
		event    string
	}
	newest, replaced := map[trigger]int64{}, map[int64]bool{}
	for run, err := range g.client().Actions.ListRepositoryWorkflowRunsIter(ctx, g.owner, g.name, &github.ListWorkflowRunsOptions{HeadSHA: commit, ListOptions: fullPages}) {
		if withheld(err) {
			break
		}
		if err != nil {
			return nil, err
		}
		key := trigger{run.GetWorkflowID(), run.GetEvent()}
		newest[key], replaced[run.GetCheckSuiteID()] = max(newest[key], run.GetCheckSuiteID()), true
	}
	for _, suite := range newest {
		delete(replaced, suite)
	}
	return replaced, nil
}

// details describes a failed run. The result is kept, so that polling does not download a log again.
func (g *githubDriver) details(ctx context.Context, id string, run *github.CheckRun) (string, error) {
	if known := g.transport.cache.get(id); known.body != nil {
		return string(known.body), nil
	}
	annotations, err := g.annotations(ctx, run)
	if err != nil {
		return "", err
	}
	var log string
	complete := true
	if run.GetApp().GetSlug() == actionsApp {
		log, err = g.jobLog(ctx, run.GetID())
		complete = err == nil || withheld(err) // the failure matters even without its log
	}
	output := run.GetOutput()
	details := fit(paragraphs(output.GetTitle(), output.GetSummary(), output.GetText()), annotations, log)
	if complete {
		g.transport.cache.put(id, cached{body: []byte(details)})
	}
	return details, nil
}

// annotations returns a line for each, with failures before warnings.
func (g *githubDriver) annotations(ctx context.Context, run *github.CheckRun) (string, error) {
	if run.GetOutput().GetAnnotationsCount() == 0 {
		return "", nil
	}
	var failures, others strings.Builder
	for a, err := range g.client().Checks.ListCheckRunAnnotationsIter(ctx, g.owner, g.name, run.GetID(), new(fullPages)) {
		if withheld(err) || failures.Len() > maxDetails {
			break
		}
		if err != nil {
			return "", err
		}
		to := &others
		if a.GetAnnotationLevel() == "failure" {
			to = &failures
		}
		fmt.Fprintf(to, "%s:%d: %s\n", a.GetPath(), a.GetStartLine(), a.GetMessage())
	}
	return failures.String() + others.String(), nil
}

// fit joins three parts in about maxDetails. Each can have a third, and what the others leave.
func fit(output, annotations, log string) string {
	const third = maxDetails / 3
	output = text.Head(output, maxDetails-min(len(annotations), third)-min(len(log), third))
	annotations = text.Head(annotations, max(third, maxDetails-len(output)-min(len(log), third)))
	return paragraphs(output, annotations, text.Tail(log, max(third, maxDetails-len(output)-len(annotations))))
}

func paragraphs(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part = strings.TrimSpace(part); part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "\n\n")
}
