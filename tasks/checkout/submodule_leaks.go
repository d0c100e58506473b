package checkout

import (
	"context"
	"fmt"
	"slices"
)

// A submodule's commits are pushed with the work that points at them, so a secret in one is a secret in the work.

// submoduleLeak is a Leak as the submodule has it.
type submoduleLeak struct {
	Leak
	copy *Repo
	// atTip says that the newest commit still points at the commit in which it was found.
	atTip bool
}

// linkedAt returns the commit that a revision has for a submodule, or "".
func (r *Repo) linkedAt(ctx context.Context, revision, path string) string {
	id, _ := r.git(ctx, r.root, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+":"+path)
	return id
}

// findSubmoduleLeaks is FindLeaks for the commits of submodules that some work points at, and that their remotes lack.
func (r *Repo) findSubmoduleLeaks(ctx context.Context, s Secrets, commit string, bases []string) (leaks Leaks, err error) {
	if len(r.location().places()) == 0 {
		return nil, nil
	}
	h, err := r.history(ctx, commit, bases)
	if err != nil {
		return nil, err
	}
	linked, err := r.linkedCommits(ctx, h.commits)
	if err != nil {
		return nil, err
	}
	for _, l := range slices.Backward(linked) { // so that what remains is named first
		known := []string{"--remotes", "--tags"}
		for _, start := range h.starts {
			if id := r.linkedAt(ctx, start, l.link.path); id != "" && l.copy.Has(ctx, id) {
				known = append(known, id)
			}
		}
		found, err := l.copy.FindLeaks(ctx, s, l.link.blob, known...)
		if err != nil {
			return nil, fmt.Errorf("in the submodule %s: %w", l.link.path, err)
		}
		atTip := len(found) > 0 && r.linkedAt(ctx, commit, l.link.path) == l.link.blob
		for _, inner := range found {
			leak := inner
			leak.Place, leak.Remains = inner.Place+" of the submodule "+s.Known.Mask(l.link.path), inner.Remains && atTip
			leak.commit, leak.file, leak.inSubmodule = l.from, l.link, &submoduleLeak{inner, l.copy, atTip}
			leaks = append(leaks, leak)
		}
	}
	return leaks, nil
}

// removeSubmoduleLeaks does RemoveLeaks in each submodule. It returns the leaks with the new gitlinks as files that remain, for redact to write.
func (b *TaskBranch) removeSubmoduleLeaks(ctx context.Context, message string, leaks Leaks) (Leaks, error) {
	inside, copies := map[addedFile]Leaks{}, map[addedFile]*Repo{}
	for _, l := range leaks {
		if sub := l.inSubmodule; sub != nil && sub.atTip {
			inside[l.file], copies[l.file] = append(inside[l.file], sub.Leak), sub.copy
		}
	}
	leaks = slices.Clone(leaks)
	for link, found := range inside {
		sub := &TaskBranch{Repo: copies[link], Plan: Plan{Branch: b.Branch}}
		if err := sub.Repo.holdCommit(ctx, b.Branch, link.blob); err != nil {
			return nil, err
		}
		clean, err := sub.RemoveLeaks(ctx, link.blob, "--remotes", message, found)
		if err != nil {
			return nil, fmt.Errorf("in the submodule %s: %w", link.path, err)
		}
		for i, l := range leaks {
			if l.file == link {
				leaks[i].file.blob, leaks[i].Remains = clean, true
			}
		}
	}
	return leaks, nil
}
