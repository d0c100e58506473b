package checkout

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"
)

// A task asks git the same few questions about its commits many times, and each answer costs a process.
// A commit never changes, so the answers are kept. Whether a commit is still there, and where a ref points, are always asked.

// factsMaxAge bounds how long `git replace` or a deepened clone can go unnoticed.
const factsMaxAge = time.Minute

// commitFacts is what a commit's id stands for. In a shallow clone, parents may be left out.
type commitFacts struct {
	tree    string
	parents []string
}

// facts has what git has lately said of commits.
type facts struct {
	mu      sync.Mutex
	commits memo[string, commitFacts]
	// changes is by the two trees.
	changes memo[[2]string, []FileChange]
	expiry  *time.Timer
}

func (f *facts) note(id string, c commitFacts) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.commits.put(id, c, 0); f.expiry == nil {
		f.expiry = time.AfterFunc(factsMaxAge, f.forget)
	}
}

func (f *facts) forget() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.commits, f.changes, f.expiry = memo[string, commitFacts]{}, memo[[2]string, []FileChange]{}, nil
}

func (f *facts) of(id string) (c commitFacts, known bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	c, known = f.commits.values[id]
	return c, known
}

// contains reports whether a commit is known to be another, or to descend from it.
func (f *facts) contains(descendant, ancestor string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	const farthest = 64
	for i, ids := 0, []string{descendant}; i < min(len(ids), farthest); i++ {
		c, known := f.commits.values[ids[i]]
		if ids[i] == ancestor && (known || i > 0) {
			return true
		}
		ids = append(ids, c.parents...)
	}
	return false
}

// readCommit returns the commit that a full ref or id names, or "", and notes its facts.
func (r *Repo) readCommit(ctx context.Context, name string) string {
	out, _ := r.git(ctx, r.root, "rev-list", "--max-count=1", "--no-walk", "--no-commit-header", "--encoding=UTF-8", "--format=%H %T %P", "--end-of-options", name+"^{commit}", "--")
	ids := strings.Fields(out)
	if len(ids) < 2 || strings.Contains(name, "..") { // no ref has that, and git takes it for a range
		return ""
	}
	r.facts.note(ids[0], commitFacts{ids[1], ids[2:]})
	return ids[0]
}

// TreeID returns what is the same for two commits with the same files.
func (r *Repo) TreeID(ctx context.Context, commit string) (string, error) {
	if _, known := r.facts.of(commit); !known && IsCommitID(commit) {
		r.readCommit(ctx, commit)
	}
	if c, known := r.facts.of(commit); known {
		return c.tree, nil
	}
	return r.git(ctx, r.root, "rev-parse", "--verify", "--end-of-options", commit+"^{tree}")
}

// SameFiles reports whether two commits have the same files.
func (r *Repo) SameFiles(ctx context.Context, one, other string) (bool, error) {
	trees, err := r.treeIDs(ctx, one, other)
	return err == nil && trees[0] == trees[1], err
}

func (r *Repo) treeIDs(ctx context.Context, one, other string) (trees [2]string, err error) {
	if trees[0], err = r.TreeID(ctx, one); err == nil {
		trees[1], err = r.TreeID(ctx, other)
	}
	return trees, err
}

// Contains reports whether a commit has another among its ancestors, or is that one.
func (r *Repo) Contains(ctx context.Context, descendant, ancestor string) bool {
	switch {
	case r.facts.contains(descendant, ancestor):
		return true
	case r.facts.contains(ancestor, descendant):
		return false
	}
	_, err := r.git(ctx, r.root, "merge-base", "--is-ancestor", ancestor, descendant)
	return err == nil
}

// MergeBase returns the newest commit that two others both have, or "" if there is none, or one of them is not here.
func (r *Repo) MergeBase(ctx context.Context, one, other string) string {
	shared, _ := r.mergeBase(ctx, one, other)
	return shared
}

func (r *Repo) mergeBase(ctx context.Context, one, other string) (string, error) {
	switch {
	case r.facts.contains(one, other):
		return other, nil
	case r.facts.contains(other, one):
		return one, nil
	}
	return r.git(ctx, r.root, "merge-base", "--end-of-options", one, other)
}

// ChangedFiles returns how the files of two commits differ, by their paths from the repository's top.
func (r *Repo) ChangedFiles(ctx context.Context, from, to string) ([]FileChange, error) {
	trees, err := r.treeIDs(ctx, from, to)
	if err != nil || trees[0] == trees[1] {
		return nil, err
	}
	r.facts.mu.Lock()
	changes, known := r.facts.changes.values[trees]
	r.facts.mu.Unlock()
	if !known {
		if changes, err = r.diffTrees(ctx, trees[0], trees[1]); err != nil {
			return nil, err
		}
		r.facts.mu.Lock()
		r.facts.changes.put(trees, changes, len(changes))
		r.facts.mu.Unlock()
	}
	return slices.Clone(changes), nil
}
