package checkout

import (
	"cmp"
	"context"
)

// A child task starts from its parent's checkout, and lands in it, while the parent's agent is still at work there.

// snapshot commits what a parent task has done so far, if base is its branch, so that its children start from that and merge with it.
func (r *Repo) snapshot(ctx context.Context, base Base) (err error) {
	defer r.lockBranch(base.Name)()
	if t := r.workingOn(base.Name); t != nil {
		ctx = context.WithoutCancel(ctx) // or a child that is cancelled would leave its parent's checkout half changed
		var agent *agentState
		const message = "Keep the work so far, for child tasks"
		if agent, _, err = t.commitWork(ctx, message); err == nil {
			err = t.mergeAndPublish(ctx, agent, message)
		}
		if err == nil && agent != nil {
			_ = t.resetAgent(ctx, agent, t.commit) // the agent may be using git just now, and then the next save sorts it out
		}
	}
	return cmp.Or(r.checkParent(base), err)
}

// fastForward lands a child's merge in its parent's checkout. It fails if that would overwrite the parent's edits. The caller has locked the branch.
func (t *Tree) fastForward(ctx context.Context, merge MergeCandidate) error {
	agent, err := t.adoptAgentState(ctx)
	if err != nil {
		return err
	}
	if t.commit != merge.Onto || agent != nil && agent.head != merge.Onto {
		return ErrMoved
	}
	if _, err := t.git(ctx, append(fastForwardArgs(), merge.Commit)...); err != nil {
		return err
	}
	if err := t.publish(ctx, merge.Onto); err != nil {
		return err
	}
	_, _, _ = t.stageSubmodules(ctx, "Keep the work so far, for child tasks") // so that their files follow now, and not at the next save
	if agent != nil {
		_ = t.resetAgent(ctx, agent, t.commit) // as in snapshot
	}
	return nil
}
