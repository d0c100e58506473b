package deliver

import (
	"context"
	"errors"
	"fmt"

	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// build gives each pending change that merges a commit, which follows that of the one before. It returns those changes, and may return a checkout of the last commit.
func (b *Batch) build(ctx context.Context, onto string) (chain []*Change, tree *checkout.Tree, err error) {
	if err := b.judgeMessages(ctx, onto); err != nil {
		return nil, nil, err
	}
	changes := b.pending()
	if len(changes) == 0 {
		return nil, nil, nil
	}
	first := changes[0]
	repo := first.Branch.Repo
	if len(changes) == 1 && len(first.Boxes) == 0 && repo.NeedsNoMerger(ctx, onto, first.Candidate.Work) {
		chain, err = b.buildOnTop(ctx, first)
		return chain, nil, err
	}
	var squashes []checkout.Squash
	for _, c := range changes {
		squashes = append(squashes, c.Branch.Squashes...)
	}
	merger, err := repo.BeginMerges(ctx, first.Branch.Name, first.Branch.Base, onto, squashes, first.Log)
	if err != nil {
		return nil, nil, err
	}
	committer, tip := repo.NewCommitter(ctx), onto
	for _, c := range changes {
		c.logMerge()
		boxes := c.ownBoxes(ctx)
		merged, conflicts, broken, err := merger.Merge(ctx, c.Candidate.Work, c.Message, checkout.Ticks{Own: boxes, Reverts: c.Reverts}, c.Log)
		if merged != "" {
			c.Candidate.Onto = tip
			if len(boxes) > 0 {
				merged, err = merger.SetBoxes(ctx, tip, boxes, c.Log)
			}
			if err == nil {
				c.Candidate.Commit, err = b.commit(ctx, c, merged, committer)
			}
			broken = err != nil
		}
		switch {
		case broken || ctx.Err() != nil:
			return nil, nil, errors.Join(errors.New("cannot merge "+c.Branch.Branch), err, merger.Remove())
		case err != nil:
			c.end(Blocked, err)
		case len(conflicts) > 0:
			if c.conflict = checkout.ConflictError("its work conflicts with "+c.Branch.Base.Name+" in", conflicts); len(chain) == 0 {
				c.end(LostRace, c.conflict)
			}
		case c.Candidate.Commit == onto:
			c.markLanded(ctx, c.Candidate, foundThere)
		default:
			chain, tip = append(chain, c), c.Candidate.Commit
		}
	}
	if len(chain) == 0 || chain[0] != first {
		return chain, nil, merger.Remove()
	}
	tree, err = merger.Finish(ctx, tip)
	return chain, tree, err
}

// buildOnTop is build for one change whose work has all of the base. It needs no checkout.
func (b *Batch) buildOnTop(ctx context.Context, c *Change) (chain []*Change, err error) {
	c.logMerge()
	if c.Candidate.Commit, err = b.commit(ctx, c, c.Candidate.Work, c.Branch.Repo.NewCommitter(ctx)); err != nil {
		return nil, fmt.Errorf("cannot merge %s: %w", c.Branch.Branch, err)
	}
	if c.Candidate.Commit == c.Candidate.Onto {
		c.markLanded(ctx, c.Candidate, foundThere)
		return nil, nil
	}
	return []*Change{c}, nil
}

func (c *Change) logMerge() {
	fmt.Fprintf(c.Log, "merge: %s into %s\n", c.Branch.Branch, c.Branch.Base.Name)
}

// commit returns the commit by which a change lands, given one with the right files. If those are no different, it is the commit before.
func (b *Batch) commit(ctx context.Context, c *Change, merged string, committer *checkout.Committer) (string, error) {
	if b.Style == IntoParent {
		return merged, nil
	}
	if same, err := c.Branch.Repo.SameFiles(ctx, c.Candidate.Onto, merged); same || err != nil {
		return c.Candidate.Onto, err
	}
	parents := []string{c.Candidate.Onto}
	switch {
	case b.Style == MergeCommit:
		parents = append(parents, c.Candidate.Work)
	case b.Pull != nil:
		parents = b.Pull.parents(ctx, c)
	}
	return committer.Commit(ctx, merged, c.judgedMessage, parents, c.Log)
}

// judgeMessages ends the changes whose messages the user's commit-msg hook refuses.
func (b *Batch) judgeMessages(ctx context.Context, onto string) error {
	if b.Style == IntoParent {
		return nil
	}
	changes := b.pending()
	var messages []*checkout.Message
	for _, c := range changes {
		messages = append(messages, &checkout.Message{Text: c.Message, Log: c.Log})
	}
	first := changes[0]
	if err := first.Branch.JudgeMessages(ctx, onto, messages, first.RunHook, first.Log); err != nil {
		return err
	}
	for i, c := range changes {
		if c.judgedMessage = c.Branch.Secrets.Known.Mask(messages[i].Text); messages[i].Refusal != nil {
			c.end(Rejected, &tasks.Error{Kind: tasks.KindVerify, Message: fmt.Sprintf("%v\nAnother message goes in the file $CLAUDE_FLOW_COMMIT_MESSAGE, or to --message of `tasks merge` or `tasks revert`. This one was:\n%s", messages[i].Refusal, c.Message)})
		}
	}
	return nil
}
