package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/filetree"
	"github.com/claudeflow/claude-flow/internal/proc"
)

// FreePool deletes the checkouts that are not in use, and what set-up has made for later ones. It returns the size of their files.
func (r *Repo) FreePool() (bytes int64, err error) {
	for _, dir := range []string{r.pool, r.setUps.Dir} {
		leaving := dir + ".pruned" // so that no task takes half of an entry
		if failed := errors.Join(proc.RemoveAll(leaving), os.Rename(dir, leaving)); failed != nil && !errors.Is(failed, os.ErrNotExist) {
			return bytes, fmt.Errorf("cannot free the pool: %w", failed)
		}
		size, failed := removeAndMeasure(leaving)
		bytes, err = bytes+size, errors.Join(err, failed)
	}
	return bytes, err
}

func removeAndMeasure(dir string) (bytes int64, err error) {
	_ = filetree.Walk(dir, ".", func(_ string, e filetree.Entry) (bool, error) { // the figure is only for show
		if e.Mode.IsRegular() {
			bytes += e.Size
		}
		return true, nil
	})
	return bytes, proc.RemoveAll(dir)
}

// keptFolders returns the folders that hold what was kept of tasks' work apart from their branches, by task.
func (r *Repo) keptFolders() map[string][]string {
	folders := map[string][]string{}
	entries, _ := os.ReadDir(r.trees + "-kept") // it need not exist
	for _, entry := range entries {
		task, _, _ := strings.Cut(entry.Name(), "-") // format 1 added a time
		folders[task] = append(folders[task], filepath.Join(r.trees+"-kept", entry.Name()))
	}
	return folders
}

// TasksWithWork returns the ids of the tasks that have a branch, other refs or kept files here.
func (r *Repo) TasksWithWork(ctx context.Context) []string {
	ids := r.TasksWithBranches(ctx)
	refs, _ := r.git(ctx, r.root, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/"+BranchPrefix) // outside a repository, none has
	for ref := range strings.FieldsSeq(refs) {
		id, _, _ := strings.Cut(ref, "/")
		ids = append(ids, id)
	}
	for id := range r.keptFolders() {
		ids = append(ids, id)
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

// InUse reports whether a person has a task's branch checked out, or a checkout of it still holds work.
func (r *Repo) InUse(ctx context.Context, taskID, branch string) bool {
	dir, err := r.checkedOut(ctx, branch)
	_, noWork := os.Stat(filepath.Join(r.trees, taskID+privateSuffix, workFile))
	return dir != "" || err != nil || r.openedIn(branch) != "" || noWork == nil
}

// DeleteBranch deletes a branch, unless it has moved from the commit tip.
func (r *Repo) DeleteBranch(ctx context.Context, branch, tip string) error {
	return r.deleteRef(ctx, "refs/heads/"+branch, tip)
}

func (r *Repo) deleteRef(ctx context.Context, ref, commit string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, err := r.git(ctx, r.root, "update-ref", "-d", ref, commit); err != nil {
		return fmt.Errorf("cannot delete %s: %w", ref, err)
	}
	return nil
}

// DeleteKept deletes what was kept of a task's work beside its branch. It returns the refs and folders, and the size of the files.
func (r *Repo) DeleteKept(ctx context.Context, taskID, branch string) (names []string, bytes int64, err error) {
	refs, err := r.git(ctx, r.root, "for-each-ref", "--format=%(refname) %(objectname)", "refs/"+branch+"/")
	for line := range strings.Lines(refs) {
		ref, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		if err := r.deleteRef(ctx, ref, commit); err != nil {
			return names, 0, err
		}
		names = append(names, ref)
	}
	for _, dir := range r.keptFolders()[taskID] {
		size, failed := removeAndMeasure(dir)
		names, bytes, err = append(names, dir), bytes+size, errors.Join(err, failed)
	}
	return names, bytes, err
}
