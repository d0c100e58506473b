package forge

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"code.gitea.io/sdk/gitea"

	"github.com/claudeflow/claude-flow/internal/text"
)

// giteaDriver also drives Forgejo, which has the same API.
type giteaDriver struct {
	http        *http.Client
	url, origin string
	id          int64
	owner, name string
}

func openGitea(ctx context.Context, r *repository) (driver, error) {
	g := &giteaDriver{http: r.transport.client(), url: r.api.String(), origin: origin(r.api)}
	found, _, err := g.client(ctx).GetRepo(r.owner, r.name)
	switch {
	case err != nil:
		return nil, err
	case found.Owner == nil:
		return nil, errNoRepository
	case !found.HasPullRequests:
		return nil, refuse("pull requests are turned off in the repository's settings")
	}
	// The remote may have a name from before the repository was moved.
	g.id, g.owner, g.name = found.ID, found.Owner.UserName, found.Name
	return g, nil
}

// client returns a new one for each call, since the SDK keeps the context in it.
func (g *giteaDriver) client(ctx context.Context) *gitea.Client {
	client, _ := gitea.NewClient(g.url, gitea.SetHTTPClient(g.http), gitea.SetContext(ctx), gitea.SetGiteaVersion("")) // only asking the version can fail
	return client
}

// giteaPages yields the items of a list. Its Link header can be missing or wrong, and a page can be short of items that the token may not see.
func giteaPages[T any](list func(gitea.ListOptions) ([]T, *gitea.Response, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for page, longest := 1, 1; ; page++ {
			items, reply, err := list(gitea.ListOptions{Page: page, PageSize: pageSize})
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			longest = max(longest, len(items))
			total, err := strconv.Atoi(reply.Header.Get("X-Total-Count"))
			if err == nil && page*longest >= total || err != nil && len(items) == 0 {
				return
			}
		}
	}
}

func fromGitea(p *gitea.PullRequest) *PullRequest {
	pull := &PullRequest{Number: int(p.Index), URL: p.HTMLURL, State: State(p.State), Body: p.Body}
	if p.Base != nil && p.Head != nil {
		pull.Base, pull.HeadCommit = p.Base.Ref, p.Head.Sha
	}
	pull.Unmergeable = pull.State == Opened && !p.Mergeable && !p.Draft
	if p.HasMerged {
		pull.State = Merged
		if p.MergedCommitID != nil {
			pull.MergeCommit = *p.MergedCommitID
		}
	}
	return pull
}

// find reads the list, newest first, since Gitea cannot filter it by head.
func (g *giteaDriver) find(ctx context.Context, head, base string) (*PullRequest, error) {
	state := gitea.StateAll
	if base != "" {
		state = gitea.StateOpen
	}
	for p, err := range giteaPages(func(page gitea.ListOptions) ([]*gitea.PullRequest, *gitea.Response, error) {
		return g.client(ctx).ListRepoPullRequests(g.owner, g.name, gitea.ListPullRequestsOptions{ListOptions: page, State: state})
	}) {
		if statusOf(err) == http.StatusNotFound { // as it also answers for a repository with no commit
			if found, _, _ := g.client(ctx).GetRepo(g.owner, g.name); found != nil && found.Empty {
				break
			}
		}
		if err != nil {
			return nil, err
		}
		// Ref changes once the branch is deleted, and Name does not.
		if p != nil && p.Head != nil && p.Head.RepoID == g.id && p.Head.Name == head && (base == "" || fromGitea(p).Base == base) {
			return g.get(ctx, int(p.Index)) // the list's head commit lags behind a push
		}
	}
	return nil, nil
}

func (g *giteaDriver) create(ctx context.Context, d Draft) (*PullRequest, error) {
	p, _, err := g.client(ctx).CreatePullRequest(g.owner, g.name, gitea.CreatePullRequestOption{Head: d.Head, Base: d.Base, Title: d.Title, Body: d.Body})
	if statusOf(err) == http.StatusConflict {
		return nil, errExists
	}
	if err != nil {
		return nil, err
	}
	return fromGitea(p), nil
}

func (g *giteaDriver) update(ctx context.Context, number int, d Draft) error {
	_, _, err := g.client(ctx).EditPullRequest(g.owner, g.name, int64(number), gitea.EditPullRequestOption{Title: d.Title, Body: &d.Body})
	return err
}

func (g *giteaDriver) get(ctx context.Context, number int) (*PullRequest, error) {
	p, _, err := g.client(ctx).GetPullRequest(g.owner, g.name, int64(number))
	if err != nil {
		return nil, err
	}
	pull := fromGitea(p)
	if pull.State != Merged {
		return pull, nil
	}
	// Gitea gives the branch's commit, even one pushed after the merge. The pull request's own ref stays at what was merged.
	refs, _, err := g.client(ctx).GetRepoRefs(g.owner, g.name, fmt.Sprintf("pull/%d/head", number))
	if err != nil && !withheld(err) {
		return nil, fmt.Errorf("asking which commit was merged: %w", err)
	}
	if len(refs) == 1 && refs[0].Object != nil {
		pull.HeadCommit = refs[0].Object.SHA
	}
	return pull, nil
}

func (g *giteaDriver) close(ctx context.Context, number int) error {
	_, _, err := g.client(ctx).EditPullRequest(g.owner, g.name, int64(number), gitea.EditPullRequestOption{State: new(gitea.StateClosed)})
	return err
}

func (g *giteaDriver) failures(ctx context.Context, commit string) (failures []Failure, _ error) {
	latest := map[string]*gitea.Status{}
	for s, err := range giteaPages(func(page gitea.ListOptions) ([]*gitea.Status, *gitea.Response, error) {
		return g.client(ctx).ListStatuses(g.owner, g.name, commit, gitea.ListStatusesOption{ListOptions: page})
	}) {
		if err != nil {
			return nil, err
		}
		if known := latest[s.Context]; known == nil || known.ID < s.ID {
			latest[s.Context] = s
		}
	}
	for _, s := range slices.SortedFunc(maps.Values(latest), func(a, b *gitea.Status) int { return cmp.Compare(a.ID, b.ID) }) {
		// Gitea's own Actions report a cancelled job as a failure, in these words.
		if s.State == gitea.StatusError || s.State == gitea.StatusFailure && s.Description != "Has been cancelled" {
			id := fmt.Sprintf("status-%s-%d", commit, s.ID) // each commit's are numbered from 1
			failures = append(failures, Failure{ID: id, Name: s.Context, Details: text.Head(s.Description, maxDetails), URL: g.absolute(s.TargetURL)})
		}
	}
	return failures, nil
}

// absolute completes a link that has only a path, as those of Gitea's Actions do.
func (g *giteaDriver) absolute(link string) string {
	if !strings.HasPrefix(link, "/") {
		return link
	}
	return g.origin + link
}

func (g *giteaDriver) verdicts(ctx context.Context, number int) (verdicts []verdict, _ error) {
	for r, err := range giteaPages(func(page gitea.ListOptions) ([]*gitea.PullReview, *gitea.Response, error) {
		return g.client(ctx).ListPullReviews(g.owner, g.name, int64(number), gitea.ListPullReviewsOptions{ListOptions: page})
	}) {
		if err != nil {
			return nil, err
		}
		if r.Reviewer != nil && r.Reviewer.ID > 0 && (r.State == gitea.ReviewStateRequestChanges || r.State == gitea.ReviewStateApproved) {
			verdicts = append(verdicts, verdict{
				id: r.ID, at: r.Submitted, author: r.Reviewer.UserName, body: r.Body, commit: r.CommitID,
				wantsChanges: r.State == gitea.ReviewStateRequestChanges && !r.Dismissed,
			})
		}
	}
	return verdicts, nil
}

// comments leaves out others' replies, which Gitea files under the review that they answer.
func (g *giteaDriver) comments(ctx context.Context, number int, v verdict) (comments []Comment, _ error) {
	all, _, err := g.client(ctx).ListPullReviewComments(g.owner, g.name, int64(number), v.id) // this list has no pages
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b *gitea.PullReviewComment) int { return cmp.Compare(a.ID, b.ID) })
	for _, c := range all {
		if c.Reviewer != nil && c.Reviewer.UserName == v.author {
			comments = append(comments, Comment{Path: c.Path, Line: int(cmp.Or(c.LineNum, c.OldLineNum)), Body: c.Body})
		}
	}
	return comments, nil
}
