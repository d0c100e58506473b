package deliver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// Pull is the remote's branch from which a task's pull request is made. Each push replaces the task's commit there, until someone else adds one.
type Pull struct {
	Branch string
	// Rebuild says that its commit is to be made again on the base as that is now, although the work is the same.
	Rebuild bool
	// Head is the commit that it was found at, or "".
	Head string `json:"-"`
}

const maxSlug = 40

var notInSlug = text.LazyRegexp(`[^a-z0-9]+`)

// PullBranch names the branch of a task's pull request. earlier is how many requests of the task have been closed.
func PullBranch(task tasks.Task, earlier int) string {
	subject, _, _ := strings.Cut(fallback(task), "\n")
	var slug string
	for word := range strings.FieldsSeq(notInSlug().ReplaceAllString(strings.ToLower(subject), " ")) {
		if len(slug)+len(word) > maxSlug {
			break
		}
		slug += word + "-"
	}
	name := checkout.BranchPrefix + slug + strings.ToLower(store.ShortID(task.ID))
	if earlier > 0 {
		name += fmt.Sprint("-", earlier+1)
	}
	return name
}

// plan ends a change that the branch has already, or that lacks a commit which someone else has pushed there.
func (p *Pull) plan(ctx context.Context, c *Change) (err error) {
	b := c.Branch
	if p.Head, err = b.Repo.FetchBranch(ctx, b.Base.Remote, p.Branch); p.Head == "" || err != nil {
		return err
	}
	switch ours := p.ours(c); {
	case ours.Work == c.Candidate.Work && (!p.Rebuild || ours.Onto == c.Candidate.Onto) && b.Repo.HasMessage(ctx, p.Head, c.Message):
		c.Candidate = ours
		c.end(Pushed, nil)
	case ours.Commit == "" && !b.Repo.Contains(ctx, c.Candidate.Work, p.Head):
		c.end(Overtaken, fmt.Errorf("someone has added to the branch %s, so that is merged in and checked first", p.Branch))
	}
	return nil
}

// ours returns the candidate that the branch is at, or the zero value if its last commit is someone else's.
func (p *Pull) ours(c *Change) checkout.MergeCandidate {
	if i := slices.IndexFunc(c.Offered, func(o checkout.MergeCandidate) bool { return o.Commit == p.Head }); i >= 0 {
		return c.Offered[i]
	}
	return checkout.MergeCandidate{}
}

// parents returns those of the change's commit. It follows the branch's last one if the branch has commits of someone else's.
func (p *Pull) parents(ctx context.Context, c *Change) []string {
	repo, onto := c.Branch.Repo, c.Candidate.Onto
	switch ours := p.ours(c); {
	case p.Head == "", ours.Commit != "" && slices.Equal(repo.Parents(ctx, p.Head), []string{ours.Onto}):
		return []string{onto}
	case repo.Contains(ctx, p.Head, onto):
		return []string{p.Head}
	}
	return []string{p.Head, onto}
}

func (p *Pull) push(ctx context.Context, c *Change, offer func(context.Context, []*Change) error) error {
	b := c.Branch
	if err := c.askPrePush(ctx, p.Branch, c.Candidate); err != nil {
		return err
	}
	if err := offer(ctx, []*Change{c}); err != nil {
		return err
	}
	if err := b.Repo.ReplaceBranch(ctx, b.Base.Remote, p.Branch, p.Head, c.Candidate.Commit); err != nil {
		return err
	}
	b.ForgetPrePush()
	fmt.Fprintf(c.Log, "pushed to %s of %s\n", p.Branch, b.Base.Remote)
	c.end(Pushed, nil)
	return nil
}
