package checkout

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
)

// The user's repository may lack files, history or LFS content that its remotes have. The sandbox has no credentials, so what a clone needs is fetched first.

// fetchMissing gets what it takes to merge a commit into the checkout.
func (t *Tree) fetchMissing(ctx context.Context, commit string) error {
	r := t.repo
	if r.deepen(ctx, t.source, t.commit, commit) {
		shallow, _ := readIn(t.source.commonDir, "shallow") // it may have all of its history now
		if err := writeIn(t.gitPath(""), "shallow", shallow); err != nil {
			return err
		}
	}
	if err := t.fetchFiles(ctx, t.commit, commit); err != nil {
		return err
	}
	if err := t.exportLFS(); err != nil { // the commit may be the agent's own
		return err
	}
	return t.fetchLFS(ctx, t.filters().LFS, commit)
}

// fetchFiles has a partial clone get the files of two commits, and of those at which they parted.
func (t *Tree) fetchFiles(ctx context.Context, one, other string) error {
	if !t.partial {
		return nil
	}
	r := t.repo
	empty, err := r.git(ctx, r.root, "hash-object", "-t", "tree", os.DevNull)
	if err != nil {
		return err
	}
	parted, _ := r.git(ctx, r.root, "merge-base", "--all", one, other) // they may be unrelated
	for _, commit := range slices.Compact(slices.Sorted(slices.Values(append(strings.Fields(parted), one, other)))) {
		if _, err := r.git(ctx, r.root, "diff", "--shortstat", "--no-ext-diff", "--no-textconv", empty, commit, "--"); err != nil {
			return err
		}
	}
	return nil
}

// deepen has a shallow clone fetch history until it has the commit at which two others parted. It reports whether it fetched any.
func (r *Repo) deepen(ctx context.Context, s source, one, other string) (fetched bool) {
	for _, depth := range []int{32, 1024, 32768} {
		shallow, _ := readIn(s.commonDir, "shallow") // most have none
		if shallow == "" || one == other || !r.Has(ctx, one) || !r.Has(ctx, other) {
			break
		}
		if _, err := r.git(ctx, r.root, "merge-base", one, other); err == nil {
			break
		}
		r.mu.Lock()
		for _, remote := range r.remotes(ctx) {
			// If this fails, the merge says that the histories are unrelated.
			_, err := r.git(ctx, r.root, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--deepen="+strconv.Itoa(depth), "--", remote)
			if err == nil {
				fetched = true
				break
			}
		}
		r.mu.Unlock()
	}
	return fetched
}

// containsOnceDeepened is contains for a shallow clone, whose history may end before it reaches the ancestor.
func (r *Repo) containsOnceDeepened(ctx context.Context, descendant, ancestor string) bool {
	s, err := r.readSource(ctx)
	return err == nil && r.deepen(ctx, s, descendant, ancestor) && r.Contains(ctx, descendant, ancestor)
}

// remotes returns the names of the user's remotes, with origin first.
func (r *Repo) remotes(ctx context.Context) []string {
	out, _ := r.git(ctx, r.root, "remote")
	names := strings.Fields(out)
	if i := slices.Index(names, "origin"); i > 0 {
		names[0], names[i] = names[i], names[0]
	}
	return names
}
