package checkout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/tasks"
)

// These files are in a checkout's private folder, so that they outlive a crash.
const (
	// setUpFile holds a setUp.
	setUpFile = "claude-flow-setup"
	// workFile holds a workStart, and exists while the checkout may hold work. Before and after, what is in it comes from the set-up or the checks.
	workFile = "claude-flow-work"
	// commitFile holds Tree.commit.
	commitFile = "commit"
	// pathsFile holds the files that a git command is given.
	pathsFile = "paths"
)

// ErrWiped says that the work deleted its own checkout. End has put the files back, and committed any new ones.
var ErrWiped = errors.New("it deleted its own checkout, .git and all, so what it had not yet saved is lost; the files that it began with were put back")

// workStart is what End must know after a crash.
type workStart struct {
	Limits Limits
	Known  []string
	Folder string
}

// Begin says that work starts in the checkout. Until End, tasks whose base is its branch start from what is in it.
func (t *Tree) Begin() error { return t.begin("") }

// BeginRecheck is Begin for work that an earlier checkout has done. What that one left out is still what the work left out.
func (t *Tree) BeginRecheck() error {
	return t.begin(t.repo.readKeptRecord(filepath.Base(t.top)).Folder)
}

// begin goes on with a folder of kept files, or else names a new one.
func (t *Tree) begin(keptFolder string) error {
	defer t.repo.lockBranch(t.branch)()
	t.noteBoxes()
	merging, _ := readIn(t.gitPath(""), "MERGE_HEAD") // there is seldom one
	t.leftOut.known = slices.DeleteFunc(strings.Fields(t.baseCommit+" "+merging), func(id string) bool { return !objectID().MatchString(id) })
	t.leftOut.folder = cmp.Or(keptFolder, time.Now().Format(keptFolderLayout))
	start, _ := json.Marshal(workStart{t.leftOut.limits, t.leftOut.known, t.leftOut.folder})
	if err := os.WriteFile(filepath.Join(t.private, workFile), start, 0o600); err != nil {
		return err
	}
	t.repo.working.Store(t.branch, t)
	return nil
}

// End commits the work, whose processes must be gone, and puts it on the branch in the user's repository.
// What cannot be part of that commit is named in log and in the branch's changes. If it is worth keeping, it is by then outside the checkout.
func (t *Tree) End(ctx context.Context, message string, log io.Writer) error {
	defer t.repo.lockBranch(t.branch)()
	t.repo.working.Delete(t.branch)
	t.restoreBoxes()
	files := t.listDisk()
	wiped, err := t.restoreIfWiped(ctx)
	if err == nil {
		err = t.finish(ctx, files, message, log)
	}
	if err != nil {
		return fmt.Errorf("cannot commit the work in %s, which has been kept: %w", t.top, err)
	}
	if wiped {
		return ErrWiped
	}
	return nil
}

func (t *Tree) finish(ctx context.Context, files []diskFile, message string, log io.Writer) error {
	kept := t.openKept()
	agent, staged, err := t.commitWork(ctx, message)
	if err != nil {
		return err
	}
	for _, item := range staged.leftInSubmodules {
		kept.name(item)
	}
	if err := t.setAside(ctx, files, staged, kept); err != nil { // before any merge, which would overwrite an ignored file
		return err
	}
	t.leftOut.setAside = true
	if err := t.mergeAndPublish(ctx, agent, message); err != nil {
		return err
	}
	if agent == nil {
		t.leftOut.gitDirReason = "it could not be used, so the files were committed without any commits of its own"
	} else if err := t.keepOthers(ctx, agent, staged.onlyStaged, kept); err != nil {
		return err
	}
	if err := t.keepAgentGitDir(agent, kept); err != nil {
		return err
	}
	for _, item := range kept.LeftOut {
		fmt.Fprintln(log, describeLeftOut(item))
	}
	if t.leftOut.gitDirReason != "" || t.agentLeftGitAlone() && !t.hasStaleTimes(files, staged) || t.resetAgent(ctx, agent, t.commit) != nil { // the checks may use git
		if err := t.createAgentGitDir(t.commit); err != nil {
			return err
		}
	}
	return os.Remove(filepath.Join(t.private, workFile))
}

// hasStaleTimes reports whether the work touched a file without changing it. By the daemon's index, `git diff-index` would call that changed.
func (t *Tree) hasStaleTimes(files []diskFile, staged *staging) bool {
	return slices.ContainsFunc(files, func(f diskFile) bool {
		stamp, known := t.baseline.Files[f.name]
		return known && stamp != f.Stamp && staged.changes[f.name] == nil
	})
}

// keepAgentGitDir completes the record, and keeps the agent's .git if that has history which the user's repository did not get.
func (t *Tree) keepAgentGitDir(agent *agentState, kept *keptFiles) error {
	if agent != nil {
		for _, dir := range agent.worktrees[:min(len(agent.worktrees), maxNamesPerReason)] {
			if !strings.Contains(dir, "/"+filepath.Base(t.top)+"/") { // one inside has been named with the files
				kept.name(tasks.LeftOut{Name: dir + "/", Reason: reasonWorktree + ", of which only commits are kept"})
			}
		}
	}
	if t.leftOut.gitDirReason == "" {
		return kept.save()
	}
	item := tasks.LeftOut{Name: ".git/", Reason: t.leftOut.gitDirReason}
	if _, err := os.Lstat(filepath.Join(t.top, ".git")); err != nil {
		kept.name(item)
		return kept.save()
	}
	item.KeptAt = kept.path(item.Name)
	kept.name(item)
	if err := kept.save(); err != nil {
		return err
	}
	return kept.move(item.Name)
}

// commitWork commits the files on top of the agent's own commits. agent is nil if its repository is of no use.
func (t *Tree) commitWork(ctx context.Context, message string) (agent *agentState, staged *staging, err error) {
	if agent, err = t.adoptAgentState(ctx); err != nil {
		return nil, nil, err
	}
	if err := t.vetAgentCommits(ctx, agent); err != nil {
		return nil, nil, err
	}
	staged, err = t.commitFiles(ctx, message)
	return agent, staged, err
}

// mergeAndPublish merges in what else the task's branch has, and moves it to the result.
func (t *Tree) mergeAndPublish(ctx context.Context, agent *agentState, message string) error {
	if agent != nil && !agent.onBranch {
		earlier := cmp.Or(agent.branchTip, t.commit)
		if agent.branchRefused {
			earlier = t.commit
		}
		err := t.mergeAndCommit(ctx, earlier, message)
		if err == nil && earlier != t.commit { // the agent's commits there may have a gitlink or a cache
			_, err = t.commitFiles(ctx, message)
		}
		if err != nil {
			return err
		}
	}
	tip := t.repo.Tip(ctx, t.branch)
	if tip != "" && tip != t.commit { // a child task or a person has added to it
		t.leftOut.known = append(t.leftOut.known, tip)
		if err := t.mergeAndCommit(ctx, tip, message); err != nil {
			return err
		}
	}
	return t.publish(ctx, tip)
}

// mergeAndCommit commits conflict markers too. A gate then sends them back to the agent.
func (t *Tree) mergeAndCommit(ctx context.Context, commit, message string) error {
	conflicts, err := t.merge(ctx, commit, message)
	if err != nil && t.leftOut.setAside && t.clearWayFor(ctx, commit) == nil {
		conflicts, err = t.merge(ctx, commit, message)
	}
	if len(conflicts) > 0 {
		_, err = t.commitFiles(ctx, message)
	}
	return err
}

// clearWayFor discards the files that keep a commit from being merged, such as the set-up's. It is for when all of the work is committed or set aside.
func (t *Tree) clearWayFor(ctx context.Context, commit string) error {
	_, err := t.git(ctx, "read-tree", "--reset", "-u", commit)
	_, backErr := t.git(ctx, "read-tree", "--reset", "-u", "HEAD")
	return errors.Join(err, backErr)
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
	} else if failed := r.fastForward(ctx, dir, Landings{{MergeCandidate{Onto: old, Commit: commit}, io.Discard}}); failed != nil {
		err = fmt.Errorf("%w (%w)", inUse(branch, dir), failed)
	}
	return err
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
	return true, errors.Join(t.setMerging(""), t.restoreFiles(ctx, deleted))
}
