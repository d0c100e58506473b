package checkout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/tasks"
)

// RemoveLeaks replaces the commits that have leaks, and all that follow them up to the branch's tip, with one commit, which it returns.
// That has the tip's files. Where they still hold a secret it has secret.Placeholder, and the old tip is kept here under refs/BRANCH/.
func (b *TaskBranch) RemoveLeaks(ctx context.Context, tip, base, message string, leaks Leaks) (commit string, err error) {
	r := b.Repo
	if leaks, err = b.removeSubmoduleLeaks(ctx, message, leaks); err != nil {
		return "", err
	}
	parents, err := r.cleanParents(ctx, tip, base, leaks)
	tree := tip + "^{tree}"
	if remaining := leaks.Remaining(); err == nil && len(remaining) > 0 {
		if tree, err = r.redact(ctx, tip, remaining); err == nil {
			_, err = r.git(ctx, r.root, "update-ref", "refs/"+b.Branch+"/"+tip[:12], tip)
		}
	}
	if err == nil {
		commit, err = r.commitTree(ctx, tree, message, parents...)
	}
	if err == nil {
		defer r.lockBranch(b.Branch)()
		err = r.moveBranch(ctx, b.Branch, tip, commit)
	}
	if err != nil {
		return "", fmt.Errorf("cannot take a secret out of the history of %s: %w", b.Branch, err)
	}
	return commit, nil
}

// cleanParents returns the newest commits behind tip that neither have a leak nor follow one. So earlier tasks' commits, and those that were pushed, stay.
func (r *Repo) cleanParents(ctx context.Context, tip, base string, leaks Leaks) ([]string, error) {
	h, err := r.history(ctx, tip, []string{base})
	replaced := map[string]bool{}
	for _, l := range leaks {
		replaced[l.commit] = true
	}
	var clean []string
	for _, commit := range h.commits {
		if replaced[commit] || slices.ContainsFunc(h.parents[commit], func(parent string) bool { return replaced[parent] }) {
			replaced[commit] = true
			clean = append(clean, slices.DeleteFunc(h.parents[commit], func(parent string) bool { return replaced[parent] })...)
		}
	}
	if err != nil || len(clean) < 2 {
		return clean, err
	}
	newest, err := r.git(ctx, r.root, append([]string{"merge-base", "--independent"}, clean...)...)
	return strings.Fields(newest), err
}

// redact returns the tree of a commit with secret.Placeholder in place of the leaks.
func (r *Repo) redact(ctx context.Context, commit string, leaks Leaks) (tree string, err error) {
	replacements := map[addedFile][]string{}
	for _, l := range slices.SortedFunc(slices.Values(leaks), func(a, b Leak) int { return len(b.value) - len(a.value) }) { // one may hold another
		replacements[l.file] = append(replacements[l.file], l.value, secret.Placeholder)
	}
	var entries strings.Builder
	for file, pairs := range replacements {
		replacer, blob := strings.NewReplacer(pairs...), file.blob
		if file.mode != submoduleMode {
			if blob, err = r.redactBlob(ctx, blob, replacer); err != nil {
				return "", err
			}
		}
		fmt.Fprintf(&entries, "0 %s\t%s\x00%s %s\t%s\x00", blob, file.path, file.mode, blob, replacer.Replace(file.path))
	}
	return r.editTree(ctx, commit, entries.String())
}

// redactBlob stores a blob with its secrets replaced, or those of the Git LFS content that it points at.
func (r *Repo) redactBlob(ctx context.Context, blob string, replacer *strings.Replacer) (string, error) {
	var content strings.Builder
	if _, err := r.run(ctx, gitCall{dir: r.root, env: r.env, stdout: &content}, "cat-file", "blob", blob); err != nil {
		return "", err
	}
	redacted, err := r.redactLFS(ctx, replacer.Replace(content.String()), replacer)
	if err != nil {
		return "", err
	}
	return r.run(ctx, gitCall{dir: r.root, env: r.env, stdin: strings.NewReader(redacted)}, "hash-object", "-w", "--stdin")
}

// checkLeaks returns Leaks if a commit would take a secret to a remote. What the remote or one of the bases has does not count.
func (r *Repo) checkLeaks(ctx context.Context, s Secrets, remote, commit string, bases ...string) error {
	leaks, err := r.FindLeaks(ctx, s, commit, append(bases, "--remotes="+remote)...)
	if err == nil && len(leaks) > 0 {
		return leaks
	}
	return err
}

// usersBranches stands for the base of a branch whose task is not at hand.
var usersBranches = []string{"--exclude=" + BranchPrefix + "*", "--branches"}

// checkLeaks is Repo.checkLeaks for the branch. A parent task's branch is no base here, since its work so far has passed no gate.
func (b *TaskBranch) checkLeaks(ctx context.Context, remote, commit string) error {
	if b.Base.Live || strings.HasPrefix(b.Base.Name, BranchPrefix) || !b.Repo.Has(ctx, b.Base.Ref()) {
		return b.Repo.checkLeaks(ctx, b.Secrets, remote, commit, usersBranches...)
	}
	return b.Repo.checkLeaks(ctx, b.Secrets, remote, commit, b.Base.Ref())
}

// CheckPush returns Leaks if pushing the branch would take a secret to its base's remote.
func (b *TaskBranch) CheckPush(ctx context.Context) error {
	_, _ = b.Repo.resolve(ctx, b.Base) // this fetches it. Without that, more commits are read
	return b.checkLeaks(ctx, b.Base.Remote, "refs/heads/"+b.Branch)
}

// cleanToShare takes the secrets out of work that no attempt will judge before it is published, and returns what the branch then holds.
// Unless redact is set, it cleans only the history, and returns Leaks if the files have any.
func (b *TaskBranch) cleanToShare(ctx context.Context, changes *tasks.Changes, redact bool) (*tasks.Changes, error) {
	leaks, err := b.Repo.FindLeaks(ctx, b.Secrets, changes.Commit, changes.From)
	switch {
	case err != nil || len(leaks) == 0:
		return changes, err
	case !redact && len(leaks.Remaining()) > 0:
		return nil, leaks
	}
	if _, err := b.RemoveLeaks(ctx, changes.Commit, changes.From, "Keep the work so far, without a secret that it had", leaks); err != nil {
		return nil, err
	}
	return b.currentChanges(ctx)
}

// publishUnshared publishes a commit from before the work was shared. One that has a secret is kept here instead, under refs/BRANCH/.
func (r *Repo) publishUnshared(ctx context.Context, s Secrets, remote, branch, commit string) error {
	err := r.checkLeaks(ctx, s, remote, commit, usersBranches...)
	if _, leaks := errors.AsType[Leaks](err); leaks {
		_, err = r.git(ctx, r.root, "update-ref", "refs/"+branch+"/"+commit[:12], commit)
	} else if err == nil {
		err = r.Publish(ctx, remote, branch, commit[:12], commit)
	}
	return err
}
