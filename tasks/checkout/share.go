package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/project"
)

// Between machines a task's work is a commit on a remote. Each attempt pushes a ref of its own, refs/BRANCH/N, so two that
// overlap cannot overwrite each other, and the task's record says which commit counts. A local branch lasts only while it is worked on.

// BranchPrefix begins the branch of every task.
const BranchPrefix = "claude-flow/"

// ErrParentAbsent says that a child task came to a machine on which its parent is not at work.
var ErrParentAbsent = errors.New("its parent is not at work where it was to run")

// checkParent returns ErrParentAbsent unless a Live base is being worked on here. The caller has locked the branch.
func (r *Repo) checkParent(base Base) error {
	if base.Live && r.workingOn(base.Name) == nil {
		return ErrParentAbsent
	}
	return nil
}

// CheckRemote returns an error unless git could push to a remote.
func (r *Repo) CheckRemote(ctx context.Context, remote string) error {
	if err := r.checkVersion(ctx); err != nil {
		return err
	}
	return r.gitPush(ctx, remote, []string{"HEAD:refs/" + BranchPrefix + "trial"}, "--dry-run")
}

// Root returns the project's root.
func (r *Repo) Root() string { return r.root }

// Has reports whether a commit is here.
func (r *Repo) Has(ctx context.Context, commit string) bool {
	return r.commit(ctx, r.root, commit) != ""
}

// Fetch gets from a remote those of the commits that are not here.
func (r *Repo) Fetch(ctx context.Context, remote string, commits ...string) error {
	missing := slices.DeleteFunc(slices.Clone(commits), func(id string) bool { return id == "" || r.Has(ctx, id) })
	if len(missing) == 0 {
		return nil
	}
	_, err := r.git(ctx, r.root, append([]string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--", remote}, missing...)...)
	return err
}

// Publish sends a commit of a task's to a remote, under a name that is no other attempt's.
func (r *Repo) Publish(ctx context.Context, remote, branch, name, commit string) error {
	return r.push(ctx, remote, []refUpdate{{commit: commit, ref: "refs/" + branch + "/" + name}}, "--force")
}

// listRemote returns the commits of a remote's refs that match, by ref.
func (r *Repo) listRemote(ctx context.Context, remote string, patterns ...string) (map[string]string, error) {
	out, err := r.git(ctx, r.root, append([]string{"ls-remote", "--refs", "--", remote}, patterns...)...)
	refs := map[string]string{}
	for line := range strings.Lines(out) {
		commit, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		refs[ref] = commit
	}
	return refs, err
}

// Tips returns the commits of a remote's branches.
func (r *Repo) Tips(ctx context.Context, remote string) ([]string, error) {
	refs, err := r.listRemote(ctx, remote, "refs/heads/*")
	return slices.Collect(maps.Values(refs)), err
}

// published returns where a remote has a task's branch, if it does, and the commits of the task's attempts there.
func (r *Repo) published(ctx context.Context, remote, branch string) (tip string, attempts []string, err error) {
	refs, err := r.listRemote(ctx, remote, "refs/heads/"+branch, "refs/"+branch+"/*")
	tip = refs["refs/heads/"+branch]
	delete(refs, "refs/heads/"+branch)
	return tip, slices.Collect(maps.Values(refs)), err
}

// RemoteHas reports whether a remote has a commit as a task's branch, or as one of its attempts.
func (r *Repo) RemoteHas(ctx context.Context, remote, branch, commit string) bool {
	tip, attempts, _ := r.published(ctx, remote, branch) // one that cannot be reached shows none
	return tip == commit || slices.Contains(attempts, commit)
}

// RestoreBranch puts a task's branch here at its accepted commit, or at what a person has added to that on the remote, and returns which.
// With no accepted commit it leaves no branch.
func (r *Repo) RestoreBranch(ctx context.Context, s Secrets, remote, branch, accepted string) (commit string, err error) {
	dir, _ := r.checkedOut(ctx, branch)
	if dir = cmp.Or(dir, r.openedIn(branch)); dir != "" {
		return "", inUse(branch, dir)
	} else if accepted == "" {
		return "", r.ArchiveBranch(ctx, branch, "")
	}
	tip, attempts, err := r.published(ctx, remote, branch)
	if err != nil {
		return "", err
	}
	if err := r.Fetch(ctx, remote, accepted, tip); err != nil {
		return "", err
	}
	commit = accepted
	if tip != "" && !slices.Contains(attempts, tip) && r.Contains(ctx, tip, accepted) {
		commit = tip
	} else if tip != accepted && !slices.Contains(attempts, accepted) { // it is from before the work was shared, and the branch here will not last
		err = r.publishUnshared(ctx, s, remote, branch, accepted)
	}
	if err == nil {
		err = r.ArchiveBranch(ctx, branch, commit)
	}
	if err == nil {
		_, err = r.git(ctx, r.root, "branch", "--quiet", "--no-track", branch, commit)
	}
	return commit, err
}

// ArchiveBranch deletes a local branch. What it has that the commit published lacks is kept here, under refs/BRANCH/.
func (r *Repo) ArchiveBranch(ctx context.Context, branch, published string) error {
	tip := r.Tip(ctx, branch)
	if tip == "" || r.DeleteMergedBranch(ctx, branch, published) {
		return nil
	}
	if _, err := r.git(ctx, r.root, "update-ref", "refs/"+branch+"/"+tip[:12], tip); err != nil {
		return err
	} else if r.Tip(ctx, branch) != tip {
		return fmt.Errorf("cannot delete the branch %s, which has just moved", branch)
	} else if err := r.deleteBranch(ctx, branch); err != nil {
		return fmt.Errorf("cannot delete the branch %s: %w", branch, err)
	}
	return nil
}

// PushRestored is Push for a branch that RestoreBranch has made. It replaces what an earlier attempt left there, but nothing that a person added.
func (r *Repo) PushRestored(ctx context.Context, remote, branch string) error {
	tip, attempts, err := r.published(ctx, remote, branch)
	if err != nil {
		return err
	} else if slices.Contains(attempts, tip) {
		return r.pushBranch(ctx, remote, branch, "--force-with-lease=refs/heads/"+branch+":"+tip)
	}
	return r.pushBranch(ctx, remote, branch)
}

// Prune deletes from a remote the refs of the attempts whose commits are behind some work that has landed on onto.
func (r *Repo) Prune(ctx context.Context, remote, onto string, work []string) error {
	landed, err := r.git(ctx, r.root, append([]string{"rev-list", "^" + onto}, work...)...)
	if err != nil {
		return err
	}
	refs, err := r.listRemote(ctx, remote, "refs/"+BranchPrefix+"*")
	maps.DeleteFunc(refs, func(_, commit string) bool { return !strings.Contains(landed, commit) })
	if err == nil && len(refs) > 0 {
		err = r.gitPush(ctx, remote, slices.Collect(maps.Keys(refs)), "--delete")
	}
	return err
}

// RecoverAndPublish is for a machine that starts to take part. It closes the worktrees that a crash left, whose tasks have gone on
// elsewhere, and keeps their work as ArchiveBranch does. It publishes the branches that are from before the work was shared,
// except those that have a secret.
func (r *Repo) RecoverAndPublish(ctx context.Context, s Secrets, remote string) (err error) {
	if !project.InRepository(r.root) {
		return nil
	}
	left, _ := os.ReadDir(r.trees) // it need not exist
	for _, folder := range left {
		name := strings.TrimSuffix(folder.Name(), privateSuffix)
		task, merging := strings.CutSuffix(name, ".merge")
		branch := BranchPrefix + task
		if merging {
			branch = ""
		}
		err = errors.Join(err, r.RecoverWorktree(ctx, name, branch), r.ArchiveBranch(ctx, BranchPrefix+task, ""))
	}
	listed, failed := r.git(ctx, r.root, "for-each-ref", "--format=%(objectname):refs/%(refname:lstrip=2)/%(objectname:short=12)", "refs/heads/"+BranchPrefix)
	var updates []refUpdate
	for spec := range strings.FieldsSeq(listed) {
		commit, ref, _ := strings.Cut(spec, ":")
		if refusal := r.checkLeaks(ctx, s, remote, commit, usersBranches...); refusal != nil {
			err = errors.Join(err, fmt.Errorf("%s stays here: %w", ref, refusal))
		} else {
			updates = append(updates, refUpdate{commit: commit, ref: ref})
		}
	}
	if len(updates) > 0 {
		ctx, cancel := context.WithTimeout(ctx, orphanTimeout)
		defer cancel()
		failed = r.push(ctx, remote, updates)
	}
	return errors.Join(err, failed)
}

// TasksWithBranches returns the ids of the tasks that have a branch here.
func (r *Repo) TasksWithBranches(ctx context.Context) []string {
	ids, _ := r.git(ctx, r.root, "for-each-ref", "--format=%(refname:lstrip=3)", "refs/heads/"+BranchPrefix) // outside a repository, none has
	return strings.Fields(ids)
}

// BranchWasAt reports whether a local branch has been at a commit, whatever a person has added or amended since.
func (r *Repo) BranchWasAt(ctx context.Context, branch, commit string) bool {
	places, _ := r.git(ctx, r.root, "log", "--walk-reflogs", "--no-show-signature", "--format=%H", "refs/heads/"+branch, "--") // there may be no such branch
	return strings.Contains(places, commit) || r.Contains(ctx, "refs/heads/"+branch, commit)
}
