package checkout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// Merger merges the work of one task after another into a commit of their base, in a checkout that has no branch.
type Merger struct {
	tree    *Tree
	ungraft func() error
}

// BeginMerges returns a Merger that is at the commit onto. The caller ends it with Finish or Remove.
func (r *Repo) BeginMerges(ctx context.Context, name string, base Base, onto string, squashes []Squash, log io.Writer) (*Merger, error) {
	tree, err := r.addDetached(ctx, name, base, onto, log)
	if err != nil {
		return nil, err
	}
	ungraft, err := tree.graft(ctx, squashes)
	if err != nil {
		return nil, errors.Join(err, tree.Remove())
	}
	return &Merger{tree, ungraft}, nil
}

// NeedsNoMerger reports whether merging work into onto would give just work, and a Merger would have nothing to check in it.
func (r *Repo) NeedsNoMerger(ctx context.Context, onto, work string) bool {
	if !r.Contains(ctx, work, onto) {
		return false
	}
	changes, err := r.ChangedFiles(ctx, onto, work)
	if err != nil || slices.ContainsFunc(changes, func(c FileChange) bool {
		return path.Base(c.Name) == ".gitattributes" || c.Name == ".gitmodules" || c.New.Mode == submoduleMode
	}) {
		return false
	}
	if rules, err := r.filterRulesAt(ctx, onto); err != nil || len(rules) > 0 {
		return false
	}
	t, err := r.newTree(ctx, r.trees, "")
	if err != nil {
		return false
	}
	settings, err := t.readSettings(ctx)
	return err == nil && len(settings.included) == 0 && !settings.partial && (!settings.lfs.Installed || !r.usesLFS(ctx, t.source, onto))
}

// Merge adds a commit to those that have been merged, and returns a commit of the user's repository that has them all.
// After conflicts or an error, the Merger is as it was before. broken says that it could not be put back.
func (m *Merger) Merge(ctx context.Context, work, message string, ticks Ticks, log io.Writer) (merged string, conflicts []string, broken bool, err error) {
	t := m.tree
	defer func(first io.Writer) { t.log = first }(t.log)
	t.ticks, t.log = ticks, log
	conflicts, err = t.merge(ctx, work, message)
	if err == nil && len(conflicts) == 0 {
		if err = t.publish(ctx, ""); err == nil {
			return t.commit, nil, false, nil
		}
	}
	_, resetErr := t.git(ctx, "reset", "--quiet", "--hard", t.commit)
	return "", conflicts, resetErr != nil, err
}

// Finish returns the checkout, at a commit that has the files of the last merge. The caller releases it.
func (m *Merger) Finish(ctx context.Context, commit string) (*Tree, error) {
	t := m.tree
	err := m.ungraft()
	if err == nil && commit != t.commit {
		if _, err = t.git(ctx, "update-ref", "--no-deref", "HEAD", commit); err == nil {
			err = t.setCommit(commit)
		}
	}
	if err == nil {
		err = t.prepareForWork(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, t.Remove())
	}
	return t, nil
}

// Remove deletes the checkout.
func (m *Merger) Remove() error { return m.tree.Remove() }

// Squash says that a commit has the change of another, which is not among its ancestors.
type Squash struct{ Commit, Work string }

// graft has the daemon's git take each squashed commit for a parent of its squash, until undo is called.
// Without that, work that builds on the one would conflict with the other wherever it changes the same lines again.
func (t *Tree) graft(ctx context.Context, squashes []Squash) (undo func() error, err error) {
	works := map[string][]string{}
	for _, s := range squashes {
		if !slices.Contains(works[s.Commit], s.Work) && t.repo.Has(ctx, s.Commit) && t.repo.Has(ctx, s.Work) && !t.repo.Contains(ctx, s.Commit, s.Work) && !t.repo.Contains(ctx, s.Work, s.Commit) {
			works[s.Commit] = append(works[s.Commit], s.Work)
		}
	}
	for commit, hidden := range works {
		if _, err := t.git(ctx, slices.Concat([]string{"replace", "--force", "--graft", commit}, t.repo.Parents(ctx, commit), hidden)...); err != nil {
			return nil, fmt.Errorf("cannot merge with the squashed commit %.12s: %w", commit, err)
		}
	}
	return func() error {
		for commit := range works {
			if _, err := t.git(ctx, "replace", "--delete", commit); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

// LaterTasks returns the ids in the trailers of a base's commits that follow one, and change any of some files.
func (r *Repo) LaterTasks(ctx context.Context, base Base, commit string, files []string) []string {
	ids, _ := r.git(ctx, r.top(ctx), append([]string{ // with none, a caller still has the dependents
		"log", "--first-parent", "--reverse", "--no-show-signature", "--format=%(trailers:key=Task,valueonly)", commit + ".." + base.Ref(), "--",
	}, files...)...)
	return strings.Fields(ids)
}

// Inverse returns a commit that follows to, and has the files of from. To merge it undoes the change between the two.
func (r *Repo) Inverse(ctx context.Context, from, to, message string) (string, error) {
	commit, err := r.commitTree(ctx, from+"^{tree}", message, to)
	if err != nil {
		return "", fmt.Errorf("cannot undo the commit %.12s: %w", to, err)
	}
	return commit, nil
}
