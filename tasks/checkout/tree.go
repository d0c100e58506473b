package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/filetree"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/sandbox"
)

// privateSuffix names the folder that the daemon keeps beside a checkout.
const privateSuffix = ".daemon"

// Tree is a checkout: a clone that borrows the objects of the user's repository.
//
// It has two git folders. The agent has .git, to use as it likes. The daemon has one that the agent cannot write,
// with which it commits the files. Git runs on either only in the sandbox.
type Tree struct {
	repo   *Repo
	source source
	top    string
	// private holds the daemon's git folder, and the files that say how far the work has come.
	private string
	// Dir is the project's root within it.
	Dir    string
	branch string // empty if it has none
	// policy is that of git on the agent's .git.
	policy *sandbox.Policy
	// commit is the last that was sent to the user's repository.
	commit string
	// partial says that the user's repository is a partial clone.
	partial bool
	// baseCommit is the commit of the task's base, which is older than any of its work. It is empty after a crash.
	baseCommit string
	// log is told what goes wrong without failing anything.
	log io.Writer
	// checklist is as in its Plan, and boxesAtStart that file as the work found it.
	checklist    string
	boxesAtStart []byte
	// ticks are those of the work that is being merged.
	ticks Ticks

	baseline baseline
	// agentGitDir is the agent's .git as the daemon last wrote it.
	agentGitDir writtenGitDir
	// setUpKey is as for ReuseSetUp. setUpFiles is nil until it is known.
	setUpKey   string
	setUpFiles map[string]filetree.Stamp

	submodules submodules
	leftOut    leftOut
}

// newTree describes the checkout in a folder, which need not exist.
func (r *Repo) newTree(ctx context.Context, top, branch string) (*Tree, error) {
	source, err := r.readSource(ctx)
	if err != nil {
		return nil, err
	}
	t := &Tree{repo: r, source: source, top: top, private: top + privateSuffix, Dir: filepath.Join(top, source.prefix), branch: branch, log: io.Discard}
	t.baseline.Spare.Dir = filepath.Join(t.private, pooledSpare)
	t.policy = t.Sandbox(r.sandbox().Policy())
	return t, nil
}

// Top returns the top of the checkout.
func (t *Tree) Top() string { return t.top }

// Commit returns the commit that the checkout has after End or a merge. The user's repository has it too.
func (t *Tree) Commit() string { return t.commit }

// Sandbox returns p for a process that works in the checkout. Of the user's repository it may read only the objects.
func (t *Tree) Sandbox(p *sandbox.Policy) *sandbox.Policy {
	return t.readingPrograms(t.readingSubmodules(p)).Hiding(slices.Collect(maps.Keys(t.source.workTrees))...).Hiding(t.source.commonDir).
		Reading(withAlternates(t.source.objects(), 0)...).ReadingIn(t.source.commonDir, lfsObjects).ReadingIn(t.gitPath(""), "objects", "info").Writing(t.top)
}

func (t *Tree) gitPath(name string) string { return filepath.Join(t.private, "git", name) }

// call is how git runs on the daemon's git folder. That has all the settings that it needs.
// A filter or a merge driver may be a script that the agent wrote, so that folder too may hold symlinks and pipes.
func (t *Tree) call() gitCall {
	return gitCall{dir: t.top, policy: t.readingFilterFiles(t.policy).Writing(t.gitPath("")).Reading(filepath.Join(t.private, pathsFile)), env: append(proc.FilterEnv(t.repo.env, nil, nil),
		"GIT_DIR="+t.gitPath(""), "GIT_WORK_TREE="+t.top, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_COUNT=0", "TMPDIR="+t.gitPath(""))}
}

func (t *Tree) git(ctx context.Context, args ...string) (string, error) {
	return t.repo.run(ctx, t.call(), args...)
}

func (t *Tree) paths(ctx context.Context, args ...string) ([]string, error) {
	return splitNames(t.git(ctx, args...))
}

// head returns the daemon's HEAD, which is always detached.
func (t *Tree) head() (string, error) {
	content, err := readIn(t.gitPath(""), "HEAD")
	id := strings.TrimSpace(content)
	if err == nil && (id == "" || !objectID().MatchString(id)) {
		return "", fmt.Errorf("%s names no commit", t.gitPath("HEAD"))
	}
	return id, err
}

// Plan says what a task's checkout starts with.
type Plan struct {
	// Name is that of its folder.
	Name, Branch string
	Base         Base
	// Bring are commits of earlier tasks to merge in.
	Bring []string
	// Refresh merges in the base as it is now, too.
	Refresh bool
	// Squashes are those of the earlier work that the branch may have.
	Squashes []Squash
	// Checklist is the file that the task is an item of, from the project's root. The work's ticks in it are taken back.
	Checklist string
	// Ticks is for the commits that are merged in.
	Ticks  Ticks
	Limits Limits
}

// Checkout makes a checkout of a task's branch, which starts from the base if it is new. It returns the
// files in which merging left conflicts, and the base's commit.
func (r *Repo) Checkout(ctx context.Context, p Plan, log io.Writer) (t *Tree, conflicts []string, base string, err error) {
	if err := r.snapshot(ctx, p.Base); err != nil {
		return nil, nil, "", err
	}
	if base, err = r.resolve(ctx, p.Base); err != nil {
		if err := r.snapshot(ctx, p.Base); err != nil { // its parent may have just left
			return nil, nil, "", err
		}
		return nil, nil, "", err
	}
	if dir := r.openedIn(p.Branch); dir != "" {
		return nil, nil, "", inUse(p.Branch, dir)
	}
	if t, err = r.add(ctx, filepath.Join(r.trees, p.Name), p.Branch, p.Base, base, log); err != nil {
		return nil, nil, "", err
	}
	t.leftOut.limits, t.checklist, t.ticks = p.Limits, p.Checklist, p.Ticks
	if p.Refresh {
		p.Bring = append(slices.Clip(p.Bring), base)
	}
	if conflicts, err = t.mergeAll(ctx, p.Bring, p.Squashes); err == nil {
		err = t.prepareForWork(ctx)
	}
	if err != nil {
		return nil, nil, "", errors.Join(err, t.Remove())
	}
	return t, conflicts, base, nil
}

// prepareForWork gives a checkout whose files are in place its .git and its submodules.
func (t *Tree) prepareForWork(ctx context.Context) error {
	if err := t.createAgentGitDir(t.commit); err != nil {
		return err
	}
	return t.checkOutSubmodules(ctx)
}

// mergeAll merges commits into the branch. A merge with conflicts is left open for the agent to finish, unless another must follow it.
func (t *Tree) mergeAll(ctx context.Context, commits []string, squashes []Squash) (conflicts []string, err error) {
	if len(commits) == 0 {
		squashes = nil
	}
	ungraft, err := t.graft(ctx, squashes)
	if err != nil {
		return nil, err
	}
	var last []string
	for _, commit := range commits {
		if len(last) > 0 {
			if _, err := t.commitFiles(ctx, "Merge earlier work, with conflicts still to resolve"); err != nil {
				return nil, err
			}
		}
		if last, err = t.merge(ctx, commit, "Merge "+commit[:8]+" into "+t.branch); err != nil {
			return nil, err
		}
		conflicts = append(conflicts, last...)
	}
	if err := ungraft(); err != nil {
		return nil, err
	}
	return conflicts, t.publish(ctx, t.commit)
}

// add makes a checkout of branch, which is created at start if need be. With no branch it is at start. It has no .git yet.
func (r *Repo) add(ctx context.Context, top, branch string, base Base, start string, log io.Writer) (*Tree, error) {
	t, err := r.newTree(ctx, top, branch)
	if err != nil {
		return nil, err
	}
	if err := t.recoverWork(ctx); err != nil {
		return nil, err
	}
	t.baseCommit, t.log = start, log
	refs, err := r.cloneRefs(ctx, base, start)
	if err != nil {
		return nil, err
	}
	if branch != "" {
		if start, err = r.claimBranch(ctx, branch, start); err != nil {
			return nil, err
		}
	}
	if err := t.create(ctx, start, refs); err != nil {
		return nil, errors.Join(err, t.Remove())
	}
	return t, nil
}

// claimBranch returns the commit of a branch that no person has checked out. A new one is made at start, which keeps that from being pruned.
func (r *Repo) claimBranch(ctx context.Context, branch, start string) (string, error) {
	tip := r.Tip(ctx, branch)
	if tip == "" {
		_, err := r.git(context.WithoutCancel(ctx), r.root, "branch", "--quiet", "--no-track", branch, start)
		return start, cmp.Or(ctx.Err(), err)
	}
	dir, err := r.checkedOut(ctx, branch)
	if dir != "" {
		return "", inUse(branch, dir)
	}
	return tip, err
}

func (t *Tree) create(ctx context.Context, commit, refs string) error {
	if err := t.createGitDir(ctx, commit, refs); err != nil {
		return err
	}
	if err := t.takeFromPool(); err != nil {
		return err
	}
	if err := t.writeFiles(ctx, commit); err != nil {
		return err
	}
	return t.setCommit(commit)
}

// merge returns the files with conflicts, if that is why it could not finish.
func (t *Tree) merge(ctx context.Context, commit, message string) ([]string, error) {
	_ = t.fetchMissing(ctx, commit) // it may be one that only the checkout has. If a file stays missing, the merge says so
	_, err := t.git(ctx, "merge", "--quiet", "--ff", "--commit", "--no-squash", "--no-autostash", "--no-verify-signatures", "-m", message, commit)
	if err == nil {
		return nil, nil
	}
	if conflicts, _ := t.paths(ctx, "diff", "--name-only", "-z", "--ignore-submodules=dirty", "--diff-filter=U"); len(conflicts) > 0 {
		return t.mergeSubmodules(ctx, t.mergeTicks(ctx, conflicts), message)
	}
	return nil, err
}

// Unresolved returns the files that still have conflict markers, among those named and those where
// a commit since base has the marker that merging leaves, which ends in a whole commit id. In Git LFS, a commit shows only a new pointer.
func (t *Tree) Unresolved(ctx context.Context, base string, files []string) []string {
	if t.commit != base {
		committed, _ := t.paths(ctx, "diff", "--name-only", "-z", "--textconv", "-G^(>{7} [0-9a-f]{40}|oid sha256:)", base+"...HEAD", "--")
		files = append(committed, files...)
	}
	inSubmodules := t.unresolvedInSubmodules(ctx, base)
	if len(files) == 0 {
		return inSubmodules
	}
	marked, _ := t.paths(ctx, append([]string{"grep", "-l", "-z", "-E", "^(<{7} HEAD|>{7} [0-9a-f]{40})", "--"}, files...)...) // it fails when there are none
	return append(marked, inSubmodules...)
}

// Remove deletes the checkout, with whatever in it has not been committed.
func (t *Tree) Remove() error {
	// The mark of work goes first, or after a crash half a checkout would be committed as deletions.
	if err := os.RemoveAll(filepath.Join(t.private, workFile)); err != nil {
		return err
	}
	return errors.Join(proc.RemoveAll(t.top), proc.RemoveAll(t.private))
}
