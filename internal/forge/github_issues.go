package forge

import (
	"context"
	"strings"

	"github.com/google/go-github/v93/github"
)

func fromGitHubIssue(i *github.Issue) listedIssue {
	issue := listedIssue{
		Issue:  Issue{Number: i.GetNumber(), URL: i.GetHTMLURL(), Title: i.GetTitle(), Body: i.GetBody()},
		author: i.GetUser().GetLogin(), updated: i.GetUpdatedAt().Time,
	}
	for _, label := range i.Labels {
		issue.labels = append(issue.labels, label.GetName())
	}
	return issue
}

func (g *githubDriver) issues(ctx context.Context, label string) (issues []listedIssue, _ error) {
	options := &github.IssueListByRepoOptions{State: "open", Labels: []string{label}, ListOptions: fullPages}
	for i, err := range g.client().Issues.ListByRepoIter(ctx, g.owner, g.name, options) {
		if err != nil {
			return nil, err
		}
		if !i.IsPullRequest() {
			issues = append(issues, fromGitHubIssue(i))
		}
	}
	return issues, nil
}

func (g *githubDriver) issue(ctx context.Context, number int) (listedIssue, error) {
	i, _, err := g.client().Issues.Get(ctx, g.owner, g.name, number)
	if err != nil {
		return listedIssue{}, err
	}
	return fromGitHubIssue(i), nil
}

func (g *githubDriver) labelling(ctx context.Context, number int, label string) (last labelling, _ error) {
	for e, err := range g.client().Issues.ListIssueEventsIter(ctx, g.owner, g.name, number, new(fullPages)) {
		if err != nil {
			return labelling{}, err
		}
		if at := e.GetCreatedAt().Time; e.GetEvent() == "labeled" && strings.EqualFold(e.GetLabel().GetName(), label) && !at.Before(last.at) {
			last = labelling{e.GetActor().GetLogin(), at}
		}
	}
	return last, nil
}
