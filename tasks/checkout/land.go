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

// PlanMerge returns the candidate that merging a branch would be now, with no Commit unless the base has all of the work already.
// last is where the branch was last seen, which counts if it was deleted after a merge. start is the base's commit that it was made from.
func (r *Repo) PlanMerge(ctx context.Context, branch, last, start string, base Base) (t MergeCandidate, err error) {
	if err := r.snapshot(ctx, base); err != nil {
		return t, err
	}
	if t.Onto, err = r.resolve(ctx, base); err != nil {
		return t, err
	}
	if dir := r.openedIn(branch); dir != "" {
		return t, fmt.Errorf("its work is open in %s; leave that first or, if that terminal is gone, cancel the task, open it again, leave, and merge it", dir)
	}
	tip := r.Tip(ctx, branch)
	t.Work = cmp.Or(tip, last)
	if r.contains(ctx, t.Onto, t.Work) {
		t.Commit = t.Onto
	} else if tip == "" {
		return t, branchGone(ctx, branch)
	} else if r.contains(ctx, t.Work, start) && !r.contains(ctx, t.Onto, start) && !r.containsOnceDeepened(ctx, t.Onto, start) {
		return t, fmt.Errorf("that no longer has the commit %.12s, which the work started from and would bring back; move the work with `git rebase --onto %s %.12[1]s %[3]s`", start, base.Ref(), branch)
	}
	return t, nil
}

func branchGone(ctx context.Context, branch string) error {
	return cmp.Or(ctx.Err(), fmt.Errorf("its branch, %s, is gone", branch))
}

// BuildMerge makes a candidate's commit, in a checkout that the caller removes. With conflicts there is neither.
func (r *Repo) BuildMerge(ctx context.Context, name, message string, base Base, t *MergeCandidate, log io.Writer) (tree *Tree, conflicts []string, err error) {
	if tree, err = r.addDetached(ctx, name, base, t.Onto, log); err != nil {
		return nil, nil, err
	}
	conflicts, err = tree.merge(ctx, t.Work, message)
	if err == nil && len(conflicts) == 0 {
		err = errors.Join(tree.publish(ctx, ""), tree.prepareForWork(ctx))
	}
	if err != nil || len(conflicts) > 0 {
		return nil, conflicts, errors.Join(err, tree.Remove())
	}
	t.Commit = tree.commit
	return tree, nil, nil
}

// addDetached makes a checkout that has no branch. Its folder is that of the task's attempts, so it refuses if one has left work there.
func (r *Repo) addDetached(ctx context.Context, name string, base Base, commit string, log io.Writer) (*Tree, error) {
	top := filepath.Join(r.trees, name)
	if _, err := os.Stat(filepath.Join(top+privateSuffix, workFile)); err == nil {
		return nil, fmt.Errorf("an attempt has left work in %s that is not yet on its branch; cancel the task, and retry it", top)
	}
	return r.add(ctx, top, "", base, commit, log)
}

// Land moves a base to a candidate's commit, and only from the commit that the candidate was made on.
func (r *Repo) Land(ctx context.Context, base Base, t MergeCandidate, log io.Writer) error {
	moved := func() bool {
		now, err := r.resolve(ctx, base)
		return err == nil && now != t.Onto
	}
	if base.Remote == "" {
		r.moving.Lock()
		defer r.moving.Unlock()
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
	case r.working[base.Name] != nil:
		err = r.working[base.Name].fastForward(context.WithoutCancel(ctx), t)
	case dir != "":
		// Moving only the ref would make the user's next commit undo the merge.
		err = r.fastForward(context.WithoutCancel(ctx), dir, t.Commit, log)
	default:
		err = r.moveIdleBranch(context.WithoutCancel(ctx), base.Name, t)
	}
	// The second is for a user who changed branch at that very moment.
	if err != nil && moved() || err == nil && base.Remote == "" && !r.contains(context.WithoutCancel(ctx), "refs/heads/"+base.Name, t.Commit) {
		return ErrMoved
	}
	return err
}

// Landed reports whether a base, as it was last seen, has all of a branch's work. last is as for PlanMerge.
func (r *Repo) Landed(ctx context.Context, branch, last string, base Base) (onto string, landed bool) {
	onto = base.Ref()
	return onto, r.contains(ctx, onto, cmp.Or(r.Tip(ctx, branch), last))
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
