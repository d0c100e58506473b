package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// workTree is one of the user's work trees, with the ref that it has checked out and that ref's commit.
type workTree struct {
	top, gitDir, commonDir string
	head, ref              string
	// filters are the options that filterInSandbox returned for its move.
	filters []string
}

// readWorkTree describes the work tree that git lists in a folder.
// An agent in the root can add to that list, and so name a repository whose settings it wrote.
func (r *Repo) readWorkTree(ctx context.Context, dir string) (w workTree, err error) {
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil {
		return w, fmt.Errorf("git has it checked out in %s, where there is no work tree; run `git worktree repair` in that work tree, or `git worktree prune` if it is gone", dir)
	}
	out, err := r.git(ctx, dir, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir", "HEAD", "--symbolic-full-name", "HEAD")
	lines := strings.Split(out, "\n")
	if err != nil || len(lines) != 4 {
		return w, cmp.Or(err, fmt.Errorf("cannot find the git folder of %s", dir))
	}
	w = workTree{top: dir, gitDir: lines[0], commonDir: lines[1], head: lines[2], ref: lines[3]}
	if dir != r.root {
		if ours, err := r.commonDir(ctx); err != nil || ours != w.commonDir {
			return w, cmp.Or(err, fmt.Errorf("`git worktree list` names %s, which is another repository", dir))
		}
	}
	return w, nil
}

func (r *Repo) commonDir(ctx context.Context) (string, error) {
	return r.git(ctx, r.root, "rev-parse", "--path-format=absolute", "--git-common-dir")
}

// fastForward moves the branch that one of the user's work trees has checked out. Its files, its index and the ref all move, or none does.
//
// git writes the three in that order, and takes nothing back if it fails on the way. So the files are backed up first.
func (r *Repo) fastForward(ctx context.Context, dir string, landings Landings) error {
	commit := landings.Whole().Commit
	r.editing.Lock()
	defer r.editing.Unlock()
	w, err := r.readWorkTree(ctx, dir)
	if err != nil {
		return err
	}
	if err := r.undoFastForward(ctx, w); err != nil { // one that a crash cut off
		return err
	}
	if err := w.checkIdle(); err != nil {
		return err
	}
	names, err := r.changedPaths(ctx, w, w.head, commit)
	if err == nil {
		err = r.checkFilterScripts(ctx, w, names, commit)
	}
	if err != nil {
		return err
	}
	filters, release, err := r.filterInSandbox(ctx, dir, w.head, commit)
	if err != nil {
		return err
	}
	defer release()
	w.filters = filters
	move := func() error { return r.moveOrUndo(ctx, w, names, commit) }
	if err = move(); err != nil {
		flags := r.indexFlags(ctx, w, names)
		if checklists := r.editedChecklists(ctx, w, names, flags, commit); len(checklists) > 0 {
			err = r.moveAroundEdits(ctx, w, checklists, flags, move, landings)
		}
		if err != nil {
			return explainHiddenEdits(err, flags)
		}
	}
	for _, moved := range r.movedSubmodules(ctx, dir, w.head, commit) {
		log := r.logFor(ctx, landings, moved.path)
		if err := r.updateSubmodule(ctx, moved, log); err != nil {
			Warn(log, "the work has landed, but %v; run `git submodule update` in %s, or your next `git commit -a` undoes it there", err, dir)
		}
	}
	return nil
}

func (r *Repo) moveOrUndo(ctx context.Context, w workTree, changed []string, commit string) error {
	if err := w.backUp(changed, commit); err != nil {
		return errors.Join(fmt.Errorf("cannot back up the files that it changes: %w", err), os.RemoveAll(w.backupDir()))
	}
	if err := r.mergeInWorkTree(ctx, w, commit); err != nil && r.commit(ctx, w.top, "HEAD") != commit {
		return errors.Join(err, r.undoFastForward(ctx, w))
	}
	_ = os.RemoveAll(w.backupDir()) // or the next one does
	return nil
}

// checkFilterScripts refuses a commit that changes a file which a filter's command names.
// git would run the agent's version for the files that it writes next, outside the sandbox.
func (r *Repo) checkFilterScripts(ctx context.Context, w workTree, changed []string, commit string) error {
	settings, _ := r.paths(ctx, w.top, "config", "-z", "--get-regexp", `^filter\..*\.(clean|smudge|process)$`) // it fails if there are none
	for _, setting := range settings {
		key, command, _ := strings.Cut(setting, "\n")
		for _, name := range changed {
			if strings.Contains(command, name) && regexp.MustCompile(`(^|[\s"'/=<])`+regexp.QuoteMeta(name)+`($|[\s"';|&)])`).MatchString(command) {
				return fmt.Errorf("the work changes %s, which %s runs outside the sandbox; read it, and run `git merge %s` yourself", name, key, commit)
			}
		}
	}
	return nil
}

// mergeInWorkTree leaves out the branch's mergeOptions, which could make a new commit in place of the one that was checked.
func (r *Repo) mergeInWorkTree(ctx context.Context, w workTree, commit string) error {
	noOptions := "--config-env=branch." + strings.TrimPrefix(w.ref, "refs/heads/") + ".mergeOptions=CLAUDE_FLOW_EMPTY" // -c would split the name at an =
	call := gitCall{dir: w.top, env: append(slices.Clip(r.env), "CLAUDE_FLOW_EMPTY=")}
	_, err := r.run(ctx, call, slices.Concat([]string{noOptions}, w.filters, fastForwardArgs(), []string{commit})...)
	return err
}

// fastForwardArgs move a branch that is checked out, and its files, unless that would overwrite an edit.
func fastForwardArgs() []string {
	return []string{"merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures"}
}
