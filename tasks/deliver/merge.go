// Package deliver takes a task's finished work to where it belongs: it merges the task's branch into its base, or pushes it for review.
//
// The dispatcher starts one merge at a time, under a lease of its own. Start at Merge.Run.
package deliver

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// maxRaces is how often a base may move during its checks before other work gets a turn.
const maxRaces = 3

// Merge lands one task's branch.
type Merge struct {
	Branch *checkout.TaskBranch
	// Changes is the task's record of the branch.
	Changes tasks.Changes
	// Message is that of the merge commit.
	Message string
	// Judge runs the gates in a worktree that has the candidate's commit.
	Judge func(ctx context.Context, tree *checkout.Tree, candidate checkout.MergeCandidate) error
	// RunHook runs the user's pre-push hook, if the base is a remote's.
	RunHook checkout.HookRunner
	// Passed is the last merge that passed the gates. Run does not judge the same one again, and updates it.
	Passed checkout.MergeCandidate
	Log    io.Writer
}

// Run merges the branch with its base, has the result judged, and only then moves the base. It returns the changes that landed.
func (m *Merge) Run(ctx context.Context) (landed *tasks.Changes, err error) {
	localTip, err := m.Branch.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer m.Branch.Release(ctx, localTip)
	if m.Branch.SharedRemote != "" && !m.Branch.Repo.Has(ctx, m.Passed.Commit) { // another machine made it
		m.Passed = checkout.MergeCandidate{}
	}
	for range maxRaces {
		if landed, err = m.land(ctx); !errors.Is(err, checkout.ErrMoved) {
			break
		}
	}
	return landed, err
}

func (m *Merge) land(ctx context.Context) (*tasks.Changes, error) {
	b := m.Branch
	candidate, err := b.Repo.PlanMerge(ctx, b.Branch, m.Changes.Commit, b.Start, b.Base)
	if err != nil {
		return nil, err
	}
	if candidate.Commit != "" { // the base has all of the work already
		return markMerged(ctx, b, m.Changes, candidate.Commit), nil
	}
	changes, err := b.ChangesAt(ctx, candidate.Work, candidate.Onto)
	if err != nil {
		return nil, err
	}
	changes.LeftOut = m.Changes.LeftOut // the attempt may have run on another machine
	if m.Passed.Onto != candidate.Onto || m.Passed.Work != candidate.Work {
		if err := m.buildAndJudge(ctx, candidate); err != nil {
			return nil, err
		}
	}
	if b.Base.Remote != "" {
		push := checkout.PendingPush{Branch: b.Base.Name, Commit: m.Passed.Commit, Base: m.Passed.Onto}
		if err := b.AskPrePush(ctx, push, m.RunHook, m.Log); err != nil {
			return nil, err
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err := b.Repo.Land(ctx, b.Base, m.Passed, m.Log); err != nil {
		return nil, err
	}
	b.ForgetPrePush()
	if b.SharedRemote != "" && b.Base.Remote != "" {
		if err := b.Repo.Prune(ctx, b.SharedRemote, m.Passed); err != nil {
			fmt.Fprintf(m.Log, "cannot delete the refs of its attempts from %s: %v\n", b.SharedRemote, err)
		}
	}
	return markMerged(ctx, b, *changes, m.Passed.Commit), nil
}

// buildAndJudge makes the merge commit in a worktree of its own, and stores it in Passed if it passes the gates.
func (m *Merge) buildAndJudge(ctx context.Context, candidate checkout.MergeCandidate) error {
	b := m.Branch
	fmt.Fprintf(m.Log, "merge: %s into %s\n", b.Branch, b.Base.Name)
	tree, conflicts, err := b.Repo.BuildMerge(ctx, b.Name, m.Message, b.Base, &candidate, m.Log)
	if err != nil {
		return err
	}
	if len(conflicts) > 0 {
		return checkout.ConflictError("its work conflicts with "+b.Base.Name+" in", conflicts)
	}
	judgeErr := m.Judge(ctx, tree, candidate)
	removeErr := tree.Release(ctx)
	switch {
	case judgeErr != nil:
		return fmt.Errorf("once merged with %s, %w", b.Base.Name, judgeErr)
	case removeErr != nil:
		return removeErr
	case ctx.Err() != nil:
		return ctx.Err()
	}
	m.Passed = candidate
	return nil
}

// markMerged deletes the branch, whose work the commit base now has.
func markMerged(ctx context.Context, b *checkout.TaskBranch, changes tasks.Changes, base string) *tasks.Changes {
	if b.Repo.DeleteMergedBranch(context.WithoutCancel(ctx), b.Branch, base) {
		changes.Branch = ""
	}
	changes.Merged = true
	return &changes
}

// Recover finishes a merge that a crash cut off after the base had moved. It returns nil if the base had not moved.
func Recover(ctx context.Context, b *checkout.TaskBranch, changes tasks.Changes) *tasks.Changes {
	if base, landed := b.Repo.Landed(ctx, b.Branch, changes.Commit, b.Base); landed {
		return markMerged(ctx, b, changes, base)
	}
	return nil
}
