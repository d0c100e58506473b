package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// MergeCandidate is a task's branch merged with its base, in a commit that nothing points to yet.
type MergeCandidate struct {
	// Onto and Work are the commits of the base and of the branch, and Commit is the two together.
	Onto   string `json:"onto"`
	Work   string `json:"work"`
	Commit string `json:"commit"`
}

// ErrMoved says that a base moved on while its candidate was being checked.
var ErrMoved = errors.New("the base has moved")

// BaseTip returns the commit that a base is at now. It fetches a remote's, and commits what a parent task has done so far.
func (r *Repo) BaseTip(ctx context.Context, base Base) (string, error) {
	if err := r.snapshot(ctx, base); err != nil {
		return "", err
	}
	return r.resolve(ctx, base)
}

// PlanOnto returns the candidate that merging the branch into a commit of its base would be, with no Commit unless that has all of the work already.
// last is where the branch was last seen, which counts if it was deleted after a merge.
func (b *TaskBranch) PlanOnto(ctx context.Context, onto, last string) (t MergeCandidate, err error) {
	r := b.Repo
	if dir := r.openedIn(b.Branch); dir != "" {
		return t, fmt.Errorf("its work is open in %s; leave that first or, if that terminal is gone, cancel the task, open it again, leave, and merge it", dir)
	}
	tip := r.Tip(ctx, b.Branch)
	t.Onto, t.Work = onto, cmp.Or(tip, last)
	switch {
	case r.Contains(ctx, onto, t.Work):
		t.Commit = onto
		return t, nil
	case tip == "":
		return t, branchGone(ctx, b.Branch)
	case r.Contains(ctx, t.Work, b.Start) && !r.Contains(ctx, onto, b.Start) && !r.containsOnceDeepened(ctx, onto, b.Start):
		return t, fmt.Errorf("that no longer has the commit %.12s, which the work started from and would bring back; move the work with `git rebase --onto %s %.12[1]s %[3]s`", b.Start, b.Base.Ref(), b.Branch)
	}
	return t, r.checkNoWorkLeft(b.Name)
}

func branchGone(ctx context.Context, branch string) error {
	return cmp.Or(ctx.Err(), fmt.Errorf("its branch, %s, is gone", branch))
}

// addDetached makes a checkout that has no branch, in the folder of a task's attempts.
func (r *Repo) addDetached(ctx context.Context, name string, base Base, commit string, log io.Writer) (*Tree, error) {
	if err := r.checkNoWorkLeft(name); err != nil {
		return nil, err
	}
	return r.add(ctx, filepath.Join(r.trees, name), "", base, commit, log)
}

func (r *Repo) checkNoWorkLeft(name string) error {
	top := filepath.Join(r.trees, name)
	if _, err := os.Stat(filepath.Join(top+privateSuffix, workFile)); err == nil {
		return fmt.Errorf("an attempt has left work in %s that is not yet on its branch; cancel the task, and retry it", top)
	}
	return nil
}

// Land moves a base to the last landing's commit, and only from the commit that the first was made on.
func (r *Repo) Land(ctx context.Context, base Base, landings Landings) error {
	t := landings.Whole()
	moved := func() bool {
		now, err := r.resolve(ctx, base)
		return err == nil && now != t.Onto
	}
	if base.Remote == "" {
		defer r.lockBranch(base.Name)()
	}
	dir, err := r.checkedOut(ctx, base.Name)
	switch {
	case err != nil:
		return err
	case r.checkParent(base) != nil:
		return ErrParentAbsent
	case moved():
		return ErrMoved
	case base.Remote != "":
		err = r.push(ctx, base.Remote, []refUpdate{{commit: t.Commit, ref: "refs/heads/" + base.Name}})
	case r.workingOn(base.Name) != nil:
		err = r.workingOn(base.Name).fastForward(context.WithoutCancel(ctx), t)
	case dir != "":
		// Moving only the ref would make the user's next commit undo the merge.
		err = r.fastForward(context.WithoutCancel(ctx), dir, landings)
	default:
		err = r.moveIdleBranch(context.WithoutCancel(ctx), base.Name, t)
	}
	// The second is for a user who changed branch at that very moment.
	if err != nil && moved() || err == nil && base.Remote == "" && !r.Contains(context.WithoutCancel(ctx), "refs/heads/"+base.Name, t.Commit) {
		return ErrMoved
	}
	return err
}

// moveIdleBranch moves a branch that no work tree has checked out.
func (r *Repo) moveIdleBranch(ctx context.Context, branch string, t MergeCandidate) error {
	commonDir, err := r.commonDir(ctx)
	if err == nil {
		err = checkNotRewritten(commonDir, branch)
	}
	if err == nil {
		_, err = r.git(ctx, r.root, "update-ref", "-m", "claude-flow: fast-forward", "refs/heads/"+branch, t.Commit, t.Onto)
	}
	return err
}
