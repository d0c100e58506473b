package checkout

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// linkedCommit is a commit of a submodule, which a commit of the repository points at and one of the user's copies has.
type linkedCommit struct {
	// from is the repository's commit, and link its gitlink.
	from string
	link addedFile
	copy *Repo
}

// linkedCommits returns those that some commits newly point at, in their order. No work is in a commit that no copy has.
func (r *Repo) linkedCommits(ctx context.Context, commits []string) (linked []linkedCommit, err error) {
	if len(commits) == 0 {
		return nil, nil
	}
	added, err := r.addedFiles(ctx, commits)
	if err != nil {
		return nil, err
	}
	for _, commit := range commits {
		links := slices.DeleteFunc(added[commit], func(file addedFile) bool { return file.mode != submoduleMode })
		if len(links) == 0 {
			continue
		}
		entries := r.submodulesAt(ctx, commit)
		for _, link := range links {
			copies, err := r.userCopies(entries[link.path].name)
			if err != nil {
				return nil, err
			}
			if i := slices.IndexFunc(copies, func(c submoduleCopy) bool { return r.openCopy(c).Has(ctx, link.blob) }); i >= 0 {
				linked = append(linked, linkedCommit{commit, link, r.openCopy(copies[i])})
			}
		}
	}
	return linked, nil
}

// submodulePush is a linked commit that its copy's remote lacks, and the branch that it is to be there.
type submodulePush struct {
	linkedCommit
	remote, branch string
}

func (l linkedCommit) failed(err error) error {
	return fmt.Errorf("the work points at the commit %.12s of the submodule %s, which could not be pushed to that submodule's remote: %w", l.link.blob, l.link.path, err)
}

// pushSubmodules makes sure that whoever fetches some commits from a remote can get the submodules' commits that they point at.
func (r *Repo) pushSubmodules(ctx context.Context, remote string, commits []string) error {
	pushes, err := r.submodulePushes(ctx, remote, commits)
	for _, s := range pushes {
		if err := s.copy.push(ctx, s.remote, []refUpdate{{commit: s.link.blob, ref: "refs/heads/" + s.branch}}); err != nil {
			return s.failed(err)
		}
	}
	return err
}

// submodulePushes returns the pushes that pushSubmodules would make.
func (r *Repo) submodulePushes(ctx context.Context, remote string, commits []string) (pushes []submodulePush, err error) {
	if len(r.location().places()) == 0 {
		return nil, nil
	}
	unpushed, err := r.git(ctx, r.root, slices.Concat([]string{"rev-list", "--topo-order"}, commits, []string{"--not", "--remotes=" + remote, "--"})...)
	if err != nil {
		return nil, err
	}
	linked, err := r.linkedCommits(ctx, strings.Fields(unpushed))
	if err != nil {
		return nil, err
	}
	for _, l := range linked { // newest first, which usually takes the others along
		if slices.ContainsFunc(pushes, func(s submodulePush) bool {
			return s.copy.root == l.copy.root && l.copy.Contains(ctx, s.link.blob, l.link.blob)
		}) {
			continue
		}
		s := submodulePush{linkedCommit: l, remote: l.copy.defaultRemote(ctx)}
		if s.branch, err = l.copy.branchToPush(ctx, s.remote, l.link.blob); err != nil {
			return nil, l.failed(err)
		} else if s.branch != "" {
			pushes = append(pushes, s)
		}
	}
	return pushes, nil
}

// branchToPush returns a branch of a remote's that a copy's commit can become without replacing anything, or "" if the remote has the commit.
func (r *Repo) branchToPush(ctx context.Context, remote, commit string) (string, error) {
	if remote == "" {
		return "", fmt.Errorf("%s has no remote; add one with `git remote add origin`", r.root)
	}
	isAmong := func(known ...string) bool {
		lacking, err := r.run(ctx, gitCall{dir: r.root, env: r.env, stdin: linesOf(append(known, commit))},
			"rev-list", "--max-count=1", "--ignore-missing", "--stdin", "--not", "--remotes="+remote)
		return err == nil && lacking == ""
	}
	if isAmong() {
		return "", nil
	}
	if _, err := r.git(ctx, r.root, "fetch", "--quiet", "--no-prune", "--no-write-fetch-head", "--", remote); err != nil {
		return "", err
	}
	refs, err := r.listRemote(ctx, remote) // which has tags too, and branches that the copy does not follow
	var known []string
	for tip := range maps.Values(refs) {
		known = append(known, "^"+tip)
	}
	if err != nil || isAmong(known...) {
		return "", err
	}
	ref, _ := r.git(ctx, r.root, "for-each-ref", "--count=1", "--format=%(refname)", "--points-at", commit, "refs/heads/"+BranchPrefix)
	if ref == "" || refs[ref] != "" && !r.Contains(ctx, commit, refs[ref]) {
		return BranchPrefix + commit[:12], nil
	}
	return strings.TrimPrefix(ref, "refs/heads/"), nil
}
