// Package deliver takes tasks' finished work to where it belongs: it lands it on its base, pushes it for a pull request, or pushes its branch.
//
// The dispatcher starts one Batch at a time, with a lease on each of its tasks. Start at Batch.Run.
//
// Merging has its own lease and needs no agent, so a crash repeats only the merge. A candidate is stored before the base moves:
// a squash leaves no ancestry and an agent could write any trailer, so recovery looks for that exact commit.
// A person accepts findings for one commit, so such work lands alone, and a batch that finds anything new is halved.
// Boxes are ticked here, between the merge and the checks, so that no task's branch has a tick to conflict.
package deliver

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// maxRaces is how often a base may move during its checks before other work gets a turn.
const maxRaces = 3

// Style says what history a task leaves on its base.
type Style string

// The styles. The first two are values of orchestrator.mergeStyle.
const (
	// Squash makes one commit, with one parent.
	Squash Style = "squash"
	// MergeCommit keeps the attempts' commits behind a merge commit, so that the base's first parents have all passed.
	MergeCommit Style = "merge"
	// IntoParent is a plain `git merge`, for a child's work. It is squashed with its parent's.
	IntoParent Style = "child"
)

// Batch lands the work of some tasks that have one base. It is all judged together, and the base moves once.
type Batch struct {
	// Changes land in this order.
	Changes []*Change
	Style   Style
	// Pull, if it is set, takes the only change to the branch of a pull request, and the base stays where it is.
	Pull *Pull
	// Judge runs the gates on the last candidate of some changes. tree has that commit, and is named for the first of them. It may be nil.
	Judge func(ctx context.Context, tree *checkout.Tree, changes []*Change) error
	// Offer stores the candidates of some changes before they leave this machine, so that a later try knows them. It fails if a lease is lost.
	Offer func(ctx context.Context, changes []*Change) error
}

// Run gives each change its Result. Only a commit that Judge has passed becomes the base's tip.
func (b *Batch) Run(ctx context.Context) {
	for _, c := range b.Changes {
		localTip, err := c.Branch.Acquire(ctx)
		if err != nil {
			c.end(Blocked, err)
			continue
		}
		defer c.Branch.Release(ctx, localTip)
	}
	var err error
	for range maxRaces {
		if err = b.try(ctx); !errors.Is(err, checkout.ErrMoved) {
			break
		}
	}
	left := b.pending()
	for _, c := range left {
		if len(left) > 1 && !errors.Is(err, checkout.ErrMoved) { // it may be the fault of one
			c.end(Alone, err)
		} else {
			c.end(Blocked, err)
		}
	}
}

func (b *Batch) pending() []*Change {
	return slices.DeleteFunc(slices.Clone(b.Changes), func(c *Change) bool { return c.Result != Pending })
}

// try ends each pending change, or returns why it could not.
func (b *Batch) try(ctx context.Context) error {
	if len(b.pending()) == 0 {
		return nil
	}
	base := b.Changes[0].Branch
	onto, err := base.Repo.BaseTip(ctx, base.Base)
	if err != nil {
		return err
	}
	for _, c := range b.pending() {
		b.plan(ctx, c, onto)
	}
	chain := b.pending()
	if len(chain) == 0 {
		return nil
	}
	if b.Pull != nil {
		if err := b.Pull.plan(ctx, chain[0]); err != nil || chain[0].Result != Pending {
			return err
		}
	}
	if c := chain[0]; len(chain) == 1 && c.Passed.Onto == onto && c.Passed.Work == c.Candidate.Work && base.Repo.Has(ctx, c.Passed.Commit) {
		c.Candidate = c.Passed
	} else if chain, err = b.buildAndJudge(ctx, onto); err != nil || len(chain) == 0 {
		return err
	}
	if b.Pull != nil {
		return b.Pull.push(ctx, chain[0], b.offer)
	}
	if err := b.land(ctx, chain); err != nil {
		return err
	}
	b.endConflicts(LostRace)
	return nil
}

// plan gives a change its candidate, with no commit yet, or ends it.
func (b *Batch) plan(ctx context.Context, c *Change, onto string) {
	if b.Pull == nil && c.findOffered(ctx, onto) {
		return
	}
	var err error
	switch c.Candidate, err = c.Branch.PlanOnto(ctx, onto, c.Changes.Commit); {
	case err != nil:
		c.end(Blocked, err)
	case c.Candidate.Commit != "":
		c.markLanded(ctx, c.Candidate, foundThere)
	case len(b.Changes) > 1 && c.Candidate.Work != c.Changes.Commit:
		c.end(Alone, errors.New("its branch has commits that no gate has judged"))
	default:
		if err := c.checkTwin(ctx); err != nil {
			c.end(Blocked, err)
		}
	}
	c.conflict = nil
}

// buildAndJudge returns the changes whose candidates have passed together. It ends those that cannot land.
func (b *Batch) buildAndJudge(ctx context.Context, onto string) ([]*Change, error) {
	chain, tree, err := b.build(ctx, onto)
	if err != nil || len(chain) == 0 {
		return nil, err
	}
	err = b.Judge(ctx, tree, chain)
	if tree != nil {
		if removeErr := tree.Release(ctx); err == nil && removeErr != nil {
			return nil, removeErr
		}
	}
	switch c := chain[0]; {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err == nil:
		if len(chain) == 1 {
			c.Passed = c.Candidate
		}
		return chain, nil
	case len(chain) > 1:
		for _, c := range chain {
			c.end(Split, err)
		}
	case c.Branch.Repo.Contains(ctx, c.Candidate.Work, onto):
		c.end(Rejected, err)
	default:
		c.end(LostRace, fmt.Errorf("once merged with %s, %w", c.Branch.Base.Name, err))
	}
	b.endConflicts(Again)
	return nil, nil
}

// endConflicts ends the changes that conflict with those before them in the batch, once it is known whether those land.
func (b *Batch) endConflicts(result Result) {
	for _, c := range b.pending() {
		if c.conflict != nil {
			c.end(result, c.conflict)
		}
	}
}

// offer notes the candidates here too, since a push may succeed and still report an error.
func (b *Batch) offer(ctx context.Context, chain []*Change) error {
	for _, c := range chain {
		c.Offered = append(slices.Clip(c.Offered), c.Candidate)
	}
	return b.Offer(ctx, chain)
}

// land moves the base to the last candidate.
func (b *Batch) land(ctx context.Context, chain []*Change) error {
	var landings checkout.Landings
	for _, c := range chain {
		landings = append(landings, checkout.Landing{MergeCandidate: c.Candidate, Log: c.Log})
	}
	first := chain[0]
	branch, all := first.Branch, landings.Whole()
	err := first.askPrePush(ctx, branch.Base.Name, all)
	if err == nil {
		err = b.offer(ctx, chain)
	}
	if err == nil {
		err = ctx.Err()
	}
	if err == nil {
		err = branch.Repo.Land(ctx, branch.Base, landings)
	}
	if err != nil {
		if !errors.Is(err, checkout.ErrMoved) {
			b.endConflicts(Again)
		}
		if len(chain) == 1 && branch.Base.Remote != "" && checkout.IsProtected(err) {
			return first.pushForReview(ctx, err)
		}
		return err
	}
	branch.ForgetPrePush()
	var work []string
	for _, c := range chain {
		work = append(work, c.Candidate.Work)
		if c.Candidate.Commit == c.Candidate.Onto {
			c.markLanded(ctx, c.Candidate, foundThere)
		} else {
			c.markLanded(ctx, c.Candidate, byQueue)
		}
	}
	if branch.SharedRemote != "" && branch.Base.Remote != "" {
		if err := branch.Repo.Prune(ctx, branch.SharedRemote, all.Onto, work); err != nil {
			fmt.Fprintf(first.Log, "cannot delete the refs of its attempts from %s: %v\n", branch.SharedRemote, err)
		}
	}
	return nil
}
