package forge

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"code.gitea.io/sdk/gitea"
)

func fromGiteaIssue(i *gitea.Issue) listedIssue {
	issue := listedIssue{Issue: Issue{Number: int(i.Index), URL: i.HTMLURL, Title: i.Title, Body: i.Body}, updated: i.Updated}
	if i.Poster != nil && i.OriginalAuthor == "" { // the poster of a migrated issue is whoever migrated it
		issue.author = i.Poster.UserName
	}
	for _, label := range i.Labels {
		if label != nil {
			issue.labels = append(issue.labels, label.Name)
		}
	}
	return issue
}

func (g *giteaDriver) issues(ctx context.Context, label string) (issues []listedIssue, _ error) {
	for i, err := range giteaPages(func(page gitea.ListOptions) ([]*gitea.Issue, *gitea.Response, error) {
		return g.client(ctx).ListRepoIssues(g.owner, g.name, gitea.ListIssueOption{ListOptions: page, State: gitea.StateOpen, Type: gitea.IssueTypeIssue, Labels: []string{label}})
	}) {
		if err != nil {
			return nil, err
		}
		if i != nil && i.PullRequest == nil {
			issues = append(issues, fromGiteaIssue(i))
		}
	}
	return issues, nil
}

func (g *giteaDriver) issue(ctx context.Context, number int) (listedIssue, error) {
	i, _, err := g.client(ctx).GetIssue(g.owner, g.name, int64(number))
	if err != nil {
		return listedIssue{}, err
	}
	return fromGiteaIssue(i), nil
}

// giteaEvent is an entry of an issue's timeline. The SDK's type takes the label for a list, and so cannot decode one.
type giteaEvent struct {
	Type string `json:"type"`
	// Body is "1" for a label that was added.
	Body    string      `json:"body"`
	Created time.Time   `json:"created_at"`
	User    gitea.User  `json:"user"`
	Label   gitea.Label `json:"label"`
}

// labelling reads until a page is empty, since the total that Gitea gives for a timeline is that of the page.
func (g *giteaDriver) labelling(ctx context.Context, number int, label string) (last labelling, _ error) {
	for page := 1; ; page++ {
		events, err := g.timeline(ctx, number, page)
		if len(events) == 0 || err != nil {
			return last, err
		}
		for _, e := range events {
			if e.Type == "label" && e.Body == "1" && strings.EqualFold(e.Label.Name, label) && !e.Created.Before(last.at) {
				last = labelling{e.User.UserName, e.Created}
			}
		}
	}
}

func (g *giteaDriver) timeline(ctx context.Context, number, page int) (events []giteaEvent, err error) {
	address := fmt.Sprintf("%s/api/v1/repos/%s/%s/issues/%d/timeline?page=%d&limit=%d", strings.TrimSuffix(g.url, "/"), url.PathEscape(g.owner), url.PathEscape(g.name), number, page, pageSize)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	reply, err := g.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	err = json.NewDecoder(reply.Body).Decode(&events)
	return events, err
}
