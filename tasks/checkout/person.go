package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// ErrInUse says that a person has the branch.
var ErrInUse = errors.New("its branch is in use")

func inUse(branch, dir string) error {
	return fmt.Errorf("%w: %s is checked out in %s", ErrInUse, branch, dir)
}

func (r *Repo) personsFolder(name string) string { return filepath.Join(r.trees+"-open", name) }

// openedIn returns the checkout that OpenForUser has made of a task's branch, or "". It counts even if its terminal was killed, as it may hold work.
func (r *Repo) openedIn(branch string) string {
	dir := r.personsFolder(strings.TrimPrefix(branch, BranchPrefix))
	if _, err := os.Stat(dir); err != nil || branch == "" {
		return ""
	}
	return dir
}

// OpenForUser makes a checkout for a person, of a task's branch, which is created at base if need be. No daemon touches it.
func (r *Repo) OpenForUser(ctx context.Context, taskID, branch, base string, log io.Writer) (t *Tree, leave func() error, err error) {
	top := r.personsFolder(taskID)
	lock := flock.New(top + ".lock")
	if err := os.MkdirAll(filepath.Dir(top), 0o700); err != nil {
		return nil, nil, err
	}
	if mine, err := lock.TryLock(); !mine {
		return nil, nil, cmp.Or(err, errors.New("the task is open in another terminal"))
	}
	leave = func() error { return errors.Join(os.Remove(lock.Path()), lock.Unlock()) }
	start := cmp.Or(r.commit(ctx, r.root, base), r.Tip(ctx, branch))
	if start == "" {
		return nil, leave, fmt.Errorf("its branch and its base, %s, are both gone", base)
	}
	if t, err = r.add(ctx, top, branch, Base{}, start, log); err != nil {
		return nil, leave, err
	}
	if err := t.prepareForWork(ctx); err != nil {
		return nil, leave, errors.Join(err, t.Remove()) // or the task would count as open
	}
	return t, leave, nil
}
