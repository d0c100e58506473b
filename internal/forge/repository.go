package forge

import (
	"context"
	"errors"
	"net/url"
)

// driver is what differs from one forge to another.
type driver interface {
	// find returns the newest pull request from a branch of the repository itself. Given a base, it looks only for an open one to that.
	find(ctx context.Context, head, base string) (*PullRequest, error)
	// create fails with errExists if the forge has such a pull request open.
	create(ctx context.Context, d Draft) (*PullRequest, error)
	update(ctx context.Context, number int, d Draft) error
	get(ctx context.Context, number int) (*PullRequest, error)
	close(ctx context.Context, number int) error
	failures(ctx context.Context, commit string) ([]Failure, error)
	verdicts(ctx context.Context, number int) ([]verdict, error)
	comments(ctx context.Context, number int, v verdict) ([]Comment, error)
	// issues leaves out pull requests.
	issues(ctx context.Context, label string) ([]listedIssue, error)
	issue(ctx context.Context, number int) (listedIssue, error)
	labelling(ctx context.Context, number int, label string) (labelling, error)
	canWrite(ctx context.Context, login string) (bool, error)
}

var (
	errExists       = errors.New("the forge says that one is open already")
	errNoRepository = errors.New("the reply describes no repository")
)

// repository is the Forge. It has the rules that hold on all forges, and words their errors.
type repository struct {
	location
	api       *url.URL
	transport *transport
	driver    driver
}

func (r *repository) Find(ctx context.Context, head string) (*PullRequest, error) {
	if head == "" {
		return nil, errors.New("looking for a pull request: no branch is named")
	}
	pull, err := r.driver.find(ctx, head, "")
	return pull, r.explain(err, "looking for the pull request from %s", head)
}

func (r *repository) Create(ctx context.Context, d Draft) (*PullRequest, error) {
	pull, err := r.driver.create(ctx, d)
	if errors.Is(err, errExists) {
		if pull, err = r.driver.find(ctx, d.Head, d.Base); pull == nil && err == nil {
			err = errExists // it has closed since, so another try will work
		}
	}
	return pull, r.explain(err, "opening a pull request from %s to %s", d.Head, d.Base)
}

func (r *repository) Update(ctx context.Context, number int, d Draft) error {
	return r.explain(r.driver.update(ctx, number, d), "updating pull request %d", number)
}

func (r *repository) Get(ctx context.Context, number int) (*PullRequest, error) {
	pull, err := r.driver.get(ctx, number)
	return pull, r.explain(err, "reading pull request %d", number)
}

func (r *repository) Close(ctx context.Context, number int) error {
	err := r.driver.close(ctx, number)
	if statusOf(err) != 0 {
		if pull, _ := r.driver.get(ctx, number); pull != nil && pull.State != Opened {
			return nil
		}
	}
	return r.explain(err, "closing pull request %d", number)
}

func (r *repository) Failures(ctx context.Context, commit string) ([]Failure, error) {
	failures, err := r.driver.failures(ctx, commit)
	return failures, r.explain(err, "reading the checks of commit %.12s", commit)
}

func (r *repository) ChangeRequests(ctx context.Context, number int) ([]Review, error) {
	reviews, err := changeRequests(ctx, r.driver, number)
	return reviews, r.explain(err, "reading the reviews of pull request %d", number)
}

// Credentials names the user that GitHub's apps need. With any other token, the forges ignore the name.
func (r *repository) Credentials() (url, user, password string) {
	return r.web.Scheme + "://" + r.web.Host, "x-access-token", r.transport.token.secret
}
