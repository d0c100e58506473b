package forge

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-github/v93/github"
)

type githubDriver struct {
	api         string
	transport   *transport
	id          int64
	owner, name string
}

var fullPages = github.ListOptions{PerPage: pageSize}

func openGitHub(ctx context.Context, r *repository) (driver, error) {
	g := &githubDriver{api: r.api.String(), transport: r.transport}
	found, _, err := g.client().Repositories.Get(ctx, url.PathEscape(r.owner), url.PathEscape(r.name))
	if err != nil {
		return nil, err
	}
	if found.GetOwner().GetLogin() == "" {
		return nil, errNoRepository
	}
	// The remote may have a name from before the repository was moved.
	g.id, g.owner, g.name = found.GetID(), found.GetOwner().GetLogin(), found.GetName()
	return g, nil
}

// client returns a new one each time. Were it a field, reflection could reach it, and the linker would keep all of the library's methods.
func (g *githubDriver) client() *github.Client {
	client, _ := github.NewClient(github.WithHTTPClient(g.transport.client()), github.WithURLs(&g.api, nil), github.WithDisableRateLimitCheck()) // only a bad URL can fail
	return client
}

func fromGitHub(p *github.PullRequest) *PullRequest {
	pull := &PullRequest{
		Number: p.GetNumber(), URL: p.GetHTMLURL(), State: State(p.GetState()),
		Base: p.GetBase().GetRef(), HeadCommit: p.GetHead().GetSHA(), Body: p.GetBody(), Unmergeable: p.GetMergeableState() == "dirty",
	}
	if p.GetMerged() || !p.GetMergedAt().IsZero() { // a list has only the time
		pull.State, pull.MergeCommit = Merged, p.GetMergeCommitSHA()
	}
	return pull
}

func (g *githubDriver) find(ctx context.Context, head, base string) (*PullRequest, error) {
	options := &github.PullRequestListOptions{State: "all", Head: g.owner + ":" + head, Sort: "created", Direction: "desc", ListOptions: fullPages}
	if base != "" {
		options.State, options.Base = "open", base
	}
	for p, err := range g.client().PullRequests.ListIter(ctx, g.owner, g.name, options) {
		if err != nil {
			return nil, err
		}
		if p.GetHead().GetRepo().GetID() == g.id && p.GetHead().GetRef() == head { // an organization can own a fork of its own repository
			return fromGitHub(p), nil
		}
	}
	return nil, nil
}

func (g *githubDriver) create(ctx context.Context, d Draft) (*PullRequest, error) {
	p, _, err := g.client().PullRequests.Create(ctx, g.owner, g.name, github.CreatePullRequest{Head: d.Head, Base: d.Base, Title: &d.Title, Body: &d.Body})
	if statusOf(err) == http.StatusUnprocessableEntity && strings.Contains(err.Error(), "pull request already exists") {
		return nil, errExists
	}
	if err != nil {
		return nil, err
	}
	return fromGitHub(p), nil
}

func (g *githubDriver) update(ctx context.Context, number int, d Draft) error {
	edit := &github.PullRequest{Body: &d.Body}
	if d.Title != "" {
		edit.Title = &d.Title
	}
	_, _, err := g.client().PullRequests.Edit(ctx, g.owner, g.name, number, edit)
	return err
}

func (g *githubDriver) get(ctx context.Context, number int) (*PullRequest, error) {
	p, _, err := g.client().PullRequests.Get(ctx, g.owner, g.name, number)
	if err != nil {
		return nil, err
	}
	return fromGitHub(p), nil
}

func (g *githubDriver) close(ctx context.Context, number int) error {
	_, _, err := g.client().PullRequests.Edit(ctx, g.owner, g.name, number, &github.PullRequest{State: new("closed")})
	return err
}

func (g *githubDriver) verdicts(ctx context.Context, number int) (verdicts []verdict, _ error) {
	for r, err := range g.client().PullRequests.ListReviewsIter(ctx, g.owner, g.name, number, new(fullPages)) {
		if err != nil {
			return nil, err
		}
		if state := r.GetState(); state == "CHANGES_REQUESTED" || state == "APPROVED" || state == "DISMISSED" {
			verdicts = append(verdicts, verdict{
				id: r.GetID(), at: r.GetSubmittedAt().Time, author: r.GetUser().GetLogin(), body: r.GetBody(), commit: r.GetCommitID(),
				wantsChanges: state == "CHANGES_REQUESTED",
			})
		}
	}
	return verdicts, nil
}

// comments reads those of the whole pull request, since a review's own list gives places in the diff and not lines.
func (g *githubDriver) comments(ctx context.Context, number int, v verdict) (comments []Comment, _ error) {
	for c, err := range g.client().PullRequests.ListCommentsIter(ctx, g.owner, g.name, number, &github.PullRequestListCommentsOptions{ListOptions: fullPages}) {
		if err != nil {
			return nil, err
		}
		if c.GetPullRequestReviewID() == v.id && c.GetUser().GetLogin() == v.author {
			comments = append(comments, Comment{Path: c.GetPath(), Line: cmp.Or(c.GetOriginalLine(), c.GetLine()), Body: c.GetBody()})
		}
	}
	return comments, nil
}

func (g *githubDriver) canWrite(ctx context.Context, login string) (bool, error) {
	level, _, err := g.client().Repositories.GetPermissionLevel(ctx, g.owner, g.name, url.PathEscape(login))
	if withheld(err) {
		return false, nil
	}
	return level.GetPermission() == "write" || level.GetPermission() == "admin", err // maintain is given as write
}
