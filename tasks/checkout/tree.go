package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
)

// ErrInUse says that a person has the branch.
var ErrInUse = errors.New("its branch is in use")

func inUse(branch, dir string) error {
	return fmt.Errorf("%w: %s is checked out in %s", ErrInUse, branch, dir)
}

// Tree is a worktree.
type Tree struct {
	repo *Repo
	top  string
	// Dir is the project's root within it.
	Dir    string
	branch string // empty if it has none
}

// Plan says what a task's worktree starts with.
type Plan struct {
	// Name is that of its folder.
	Name, Branch string
	Base         Base
	// Bring are commits of earlier tasks to merge in.
	Bring []string
	// Refresh merges in the base as it is now, too.
	Refresh bool
}

// Checkout makes a worktree on a task's branch, which starts from the base if it is new. It returns the
// files in which merging left conflicts, and the base's commit.
func (r *Repo) Checkout(ctx context.Context, p Plan) (t *Tree, conflicts []string, base string, err error) {
	if err := r.snapshot(ctx, p.Base); err != nil {
		return nil, nil, "", err
	}
	if base, err = r.resolve(ctx, p.Base); err != nil {
		if err := r.snapshot(ctx, p.Base); err != nil { // its parent may have just left
			return nil, nil, "", err
		}
		return nil, nil, "", err
	}
	if t, err = r.add(ctx, p.Name, p.Branch, base); err != nil {
		return nil, nil, "", err
	}
	if p.Refresh {
		p.Bring = append(slices.Clip(p.Bring), base)
	}
	for _, commit := range p.Bring {
		// A merge with conflicts is left open for the agent to finish, unless another must follow it.
		if _, err = t.commit(ctx, "Merge earlier work, with conflicts still to resolve"); err != nil {
			break
		}
		var more []string
		if more, err = t.merge(ctx, commit, "Merge "+commit[:8]+" into "+p.Branch); err != nil {
			break
		}
		conflicts = append(conflicts, more...)
	}
	if err != nil {
		return nil, nil, "", errors.Join(err, t.Remove(context.WithoutCancel(ctx)))
	}
	return t, conflicts, base, nil
}

// OpenForUser makes a worktree for a person, on a branch that is created at start if need be. No daemon touches it.
func (r *Repo) OpenForUser(ctx context.Context, name, branch, start string) (t *Tree, leave func() error, err error) {
	name = filepath.Join("..", filepath.Base(r.trees)+"-open", name)
	lock := flock.New(filepath.Join(r.trees, name+".lock"))
	if err := os.MkdirAll(filepath.Dir(lock.Path()), 0o700); err != nil {
		return nil, nil, err
	}
	if mine, err := lock.TryLock(); !mine {
		return nil, nil, cmp.Or(err, errors.New("the task is open in another terminal"))
	}
	t, err = r.add(ctx, name, branch, start)
	return t, func() error { return errors.Join(os.Remove(lock.Path()), lock.Unlock()) }, err
}

// add makes a worktree on branch, which is created at start if need be. With no branch it is detached at start.
func (r *Repo) add(ctx context.Context, name, branch, start string) (*Tree, error) {
	t := &Tree{repo: r, top: filepath.Join(r.trees, name), branch: branch}
	if err := t.recoverWork(ctx); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(t.top), 0o700); err != nil {
		return nil, err
	}
	if dir, _ := r.checkedOut(ctx, branch); dir != "" {
		return nil, inUse(branch, dir)
	}
	args := []string{"--detach", t.top, start}
	if branch != "" && r.Tip(ctx, branch) != "" {
		args = []string{t.top, branch}
	} else if branch != "" {
		args = []string{"--no-track", "-b", branch, t.top, start}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// Not cut off half-way, since half a checkout would later be committed as deletions.
	if _, err := r.git(context.WithoutCancel(ctx), r.root, append([]string{"worktree", "add", "--quiet"}, args...)...); err != nil {
		return nil, err
	}
	prefix, err := r.git(context.WithoutCancel(ctx), r.root, "rev-parse", "--show-prefix")
	t.Dir = filepath.Join(t.top, prefix)
	return t, err
}

// merge returns the files with conflicts, if that is why it could not finish.
func (t *Tree) merge(ctx context.Context, commit, message string) ([]string, error) {
	_, err := t.repo.git(ctx, t.top, append(t.repo.identity(), "merge", "--quiet", "--ff", "--commit", "--no-squash", "--no-verify-signatures", "-m", message, commit)...)
	if conflicts, _ := t.repo.paths(ctx, t.top, "diff", "--name-only", "-z", "--diff-filter=U"); err != nil && len(conflicts) > 0 {
		return conflicts, nil
	}
	return nil, err
}

// Unresolved returns the files that still have conflict markers, among those named and those where
// a commit since base has the marker that merging leaves, which ends in a whole commit id.
func (t *Tree) Unresolved(ctx context.Context, base string, files []string) []string {
	committed, _ := t.repo.paths(ctx, t.top, "diff", "--name-only", "-z", "--no-textconv", "-G^>{7} [0-9a-f]{40}", base+"...HEAD", "--")
	if files = append(committed, files...); len(files) == 0 {
		return nil
	}
	marked, _ := t.repo.paths(ctx, t.top, append([]string{"grep", "-l", "-z", "-E", "^(<{7} HEAD|>{7} [0-9a-f]{40})", "--"}, files...)...) // it fails when there are none
	return marked
}

// Remove deletes the worktree, with whatever in it has not been committed.
func (t *Tree) Remove(ctx context.Context) error {
	t.repo.mu.Lock()
	defer t.repo.mu.Unlock()
	_, err := t.repo.git(ctx, t.repo.root, "worktree", "remove", "--force", "--force", t.top)
	return err
}
