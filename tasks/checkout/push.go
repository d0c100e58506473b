package checkout

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

// refUpdate sets a ref of a remote's to a commit.
type refUpdate struct {
	commit, ref string
	// branch is the local branch that is at the commit, if git should compare the two refs' histories.
	branch string
}

func (u refUpdate) refspec() string {
	if u.branch != "" {
		return "refs/heads/" + u.branch + ":" + u.ref
	}
	return u.commit + ":" + u.ref
}

// push is the one way by which commits go to a remote. What they point at goes first, so that whoever fetches them can check them out.
func (r *Repo) push(ctx context.Context, remote string, updates []refUpdate, options ...string) error {
	var commits, refspecs []string
	for _, u := range updates {
		commits, refspecs = append(commits, u.commit), append(refspecs, u.refspec())
	}
	if err := r.pushSubmodules(ctx, remote, commits); err != nil {
		return err
	}
	if err := r.pushLFS(ctx, remote, commits); err != nil {
		return err
	}
	return r.gitPush(ctx, remote, refspecs, options...)
}

// gitPush changes the refs named and no others, whatever the user's settings would add to a push of their own.
func (r *Repo) gitPush(ctx context.Context, remote string, refspecs []string, options ...string) error {
	args := []string{"push", "--quiet", "--no-follow-tags", "--recurse-submodules=no"}
	if !filepath.IsAbs(remote) && !strings.ContainsAny(remote, ":=") { // it is a name, and no address
		args = append([]string{"-c", "remote." + remote + ".mirror=false"}, args...)
	}
	_, err := r.git(ctx, r.root, slices.Concat(args, options, []string{"--", remote}, refspecs)...)
	return err
}

// pushBranch sends a local branch to the branch of that name on a remote.
func (r *Repo) pushBranch(ctx context.Context, remote, branch string, options ...string) error {
	tip := r.Tip(ctx, branch)
	if tip == "" {
		return branchGone(ctx, branch)
	}
	return r.push(ctx, remote, []refUpdate{{commit: tip, ref: "refs/heads/" + branch, branch: branch}}, options...)
}

// Push sends a task's branch to a remote. It replaces commits that the agent has amended, but none that someone else added.
// It does not rely on a remote-tracking ref, which a bare or single-branch clone lacks.
func (r *Repo) Push(ctx context.Context, remote, branch string) error {
	err := r.pushBranch(ctx, remote, branch)
	if err == nil || !strings.Contains(err.Error(), "[rejected]") {
		return err
	}
	ref := "refs/heads/" + branch
	if there, _ := r.listRemote(ctx, r.pushURLs(ctx, remote)[0], ref); there[ref] != "" && r.BranchWasAt(ctx, branch, there[ref]) {
		return r.pushBranch(ctx, remote, branch, "--force-with-lease="+ref+":"+there[ref])
	}
	return err
}

// pushURLs returns the addresses that a push to a remote goes to. There is at least one.
func (r *Repo) pushURLs(ctx context.Context, remote string) []string {
	urls, _ := r.git(ctx, r.root, "remote", "get-url", "--push", "--all", "--", remote) // it fails if remote is an address itself
	return strings.Split(cmp.Or(urls, remote), "\n")
}

// RemoteURL returns the address of a remote, as the user's settings have it.
func (r *Repo) RemoteURL(ctx context.Context, remote string) (string, error) {
	url, err := r.run(ctx, gitCall{dir: r.root, env: r.env}, "remote", "get-url", "--", remote)
	if err != nil && strings.Contains(remote, ":") { // it is an address itself
		return remote, nil
	}
	return url, err
}

// FetchBranch returns the commit of a remote's branch, which is then here too. It is "" if there is no such branch.
func (r *Repo) FetchBranch(ctx context.Context, remote, branch string) (string, error) {
	ref := "refs/heads/" + branch
	there, err := r.listRemote(ctx, remote, ref)
	if err != nil {
		return "", err
	}
	return there[ref], r.Fetch(ctx, remote, there[ref])
}

// ReplaceBranch moves a remote's branch to a commit, and only from the commit old, which is "" for a new branch. If that has changed, it returns ErrMoved.
func (r *Repo) ReplaceBranch(ctx context.Context, remote, branch, old, commit string) error {
	ref := "refs/heads/" + branch
	err := r.push(ctx, remote, []refUpdate{{commit: commit, ref: ref}}, "--force-with-lease="+ref+":"+old)
	if err != nil && strings.Contains(err.Error(), "(stale info)") {
		return ErrMoved
	}
	return err
}

var protectedRefusal = text.LazyRegexp(`(?i)protected (branch|ref)|branch .* is protected|GH006|GH013|rule violations|through a pull request`)

// IsProtected reports whether the error of a push says that the forge protects the branch.
func IsProtected(err error) bool { return protectedRefusal().MatchString(err.Error()) }
