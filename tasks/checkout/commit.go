package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// These files are in a checkout's private folder, so that they outlive a crash.
const (
	// setUpFile holds a setUp.
	setUpFile = "claude-flow-setup"
	// workFile exists while the checkout may hold work. Before and after, what is in it comes from the set-up or the checks.
	workFile = "claude-flow-work"
	// commitFile holds Tree.commit.
	commitFile = "commit"
	// pathsFile holds the files that a git command is given.
	pathsFile = "paths"
)

// ErrWiped says that the work deleted its own checkout. End has put the files back, and committed any new ones.
var ErrWiped = errors.New("it deleted its own checkout, .git and all, so what it had not yet saved is lost; the files that it began with were put back")

// Begin says that work starts in the checkout. Until End, tasks whose base is its branch start from what is in it.
func (t *Tree) Begin() error {
	t.repo.moving.Lock()
	defer t.repo.moving.Unlock()
	t.repo.working[t.branch] = t
	return os.WriteFile(filepath.Join(t.private, workFile), nil, 0o600)
}

// End commits the work, whose processes must be gone, and puts it on the branch in the user's repository.
// log is told where to find what could not be part of that commit.
func (t *Tree) End(ctx context.Context, message string, log io.Writer) error {
	t.repo.moving.Lock()
	defer t.repo.moving.Unlock()
	delete(t.repo.working, t.branch)
	wiped, err := t.restoreIfWiped(ctx)
	if err == nil {
		err = t.finish(ctx, message, log)
	}
	if err != nil {
		return fmt.Errorf("cannot commit the work in %s, which has been kept: %w", t.top, err)
	}
	if wiped {
		return ErrWiped
	}
	return nil
}

func (t *Tree) finish(ctx context.Context, message string, log io.Writer) error {
	agent, nested, err := t.save(ctx, message)
	if err != nil {
		return err
	}
	for _, dir := range nested {
		kept := filepath.Join(t.repo.trees+"-kept", filepath.Base(t.top)+time.Now().Format("-20060102-150405.000"), dir)
		if err := errors.Join(os.MkdirAll(filepath.Dir(kept), 0o700), os.Rename(filepath.Join(t.top, dir), kept)); err != nil {
			return err
		}
		fmt.Fprintf(log, "%s is a repository of its own, so it was not committed; it is now %s\n", dir, kept)
	}
	if agent == nil {
		fmt.Fprintln(log, "its .git could not be used, so its files were committed without any commits of its own")
	} else if err := t.keepOthers(ctx, agent.others, log); err != nil {
		return err
	}
	if agent == nil || t.resetAgent(ctx, agent, t.commit) != nil { // the checks may use git
		if err := t.createAgentGitDir(t.commit); err != nil {
			return err
		}
	}
	return os.Remove(filepath.Join(t.private, workFile))
}

// save commits the files on top of the agent's own commits, and publishes that. agent is nil if its repository is of no use.
func (t *Tree) save(ctx context.Context, message string) (agent *agentState, nested []string, err error) {
	if agent, err = t.adoptAgentState(ctx); err != nil {
		return nil, nil, err
	}
	if nested, err = t.commitFiles(ctx, message); err != nil {
		return nil, nil, err
	}
	if agent != nil && !agent.onBranch {
		if err := t.mergeAndCommit(ctx, cmp.Or(agent.branchTip, t.commit), message); err != nil {
			return nil, nil, err
		}
	}
	tip := t.repo.Tip(ctx, t.branch)
	if tip != "" && tip != t.commit { // a child task or a person has added to it
		if err := t.mergeAndCommit(ctx, tip, message); err != nil {
			return nil, nil, err
		}
	}
	return agent, nested, t.publish(ctx, tip)
}

// mergeAndCommit commits conflict markers too. A gate then sends them back to the agent.
func (t *Tree) mergeAndCommit(ctx context.Context, commit, message string) error {
	conflicts, err := t.merge(ctx, commit, message)
	if len(conflicts) > 0 {
		_, err = t.commitFiles(ctx, message)
	}
	return err
}

// publish sends the daemon's HEAD to the user's repository, and moves the branch there from the commit tip.
func (t *Tree) publish(ctx context.Context, tip string) error {
	head, err := t.head()
	if err != nil {
		return err
	}
	if head != t.commit {
		if err := t.export(ctx, []string{head}, t.commit); err != nil {
			return err
		}
	}
	if head != tip && t.branch != "" {
		if err := t.repo.moveBranch(context.WithoutCancel(ctx), t.branch, tip, head); err != nil {
			return err
		}
	}
	return t.setCommit(head)
}

// setCommit replaces its file whole, so that a crash leaves one commit or the other.
func (t *Tree) setCommit(commit string) error {
	t.commit = commit
	file := filepath.Join(t.private, commitFile)
	if err := os.WriteFile(file+".new", []byte(commit), 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

// moveBranch moves a task's branch from the commit old, which is empty if it has none. If a person has checked it out, their files follow.
func (r *Repo) moveBranch(ctx context.Context, branch, old, commit string) error {
	dir, err := r.checkedOut(ctx, branch)
	if err != nil {
		return err
	}
	if dir == "" {
		_, err = r.git(ctx, r.root, "update-ref", "--create-reflog", "-m", "claude-flow", "refs/heads/"+branch, commit, old)
	} else if failed := r.fastForward(ctx, dir, commit); failed != nil {
		err = fmt.Errorf("%w (%w)", inUse(branch, dir), failed)
	}
	return err
}

// keepOthers keeps, under refs/BRANCH/, what the agent left in its stash or on another branch, since its clone will not last.
func (t *Tree) keepOthers(ctx context.Context, commits []string, log io.Writer) error {
	commits = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(commits))), func(id string) bool { return t.repo.Has(ctx, id) })
	if len(commits) == 0 {
		return nil
	}
	if err := t.export(ctx, commits, t.commit); err != nil {
		return err
	}
	for _, commit := range commits {
		ref := "refs/" + t.branch + "/" + commit[:12]
		if _, err := t.repo.git(ctx, t.repo.root, "update-ref", ref, commit); err != nil {
			return err
		}
		fmt.Fprintf(log, "what was left in a stash or on another branch is no part of the work; it is kept as %s\n", ref)
	}
	return nil
}

// restoreIfWiped undoes the likes of `rm -rf ../*`: if .git is gone and so are most files, nobody meant those deletions as the work.
func (t *Tree) restoreIfWiped(ctx context.Context) (wiped bool, err error) {
	if _, err := os.Lstat(filepath.Join(t.top, ".git")); err == nil {
		return false, nil
	}
	if err := os.MkdirAll(t.top, 0o755); err != nil {
		return false, err
	}
	tracked, err := t.paths(ctx, "ls-files", "-z", "--deduplicate")
	if err != nil {
		return false, err
	}
	deleted, err := t.paths(ctx, "ls-files", "-z", "--deleted", "--deduplicate")
	if err != nil || 2*len(deleted) <= len(tracked) {
		return false, err
	}
	// An open merge is given up, since what it brought is gone. A file that is still there stays as it is.
	if _, err := t.git(ctx, "read-tree", "--reset", "HEAD"); err != nil {
		return false, err
	}
	if deleted, err = t.paths(ctx, "ls-files", "-z", "--deleted"); err != nil {
		return false, err
	}
	return true, errors.Join(t.setMerging(""), t.gitOnFiles(ctx, deleted, "checkout", "--quiet", "HEAD"))
}
