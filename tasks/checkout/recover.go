package checkout

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/proc"
)

// RecoverWorktree closes the checkouts that a crash may have left under a name.
func (r *Repo) RecoverWorktree(ctx context.Context, name, branch string) error {
	t, err := r.newTree(ctx, filepath.Join(r.trees, name), branch)
	if err != nil {
		return err
	}
	comparison := filepath.Join(r.trees, ComparisonName(name))
	return errors.Join(t.recoverWork(ctx), proc.RemoveAll(comparison), proc.RemoveAll(comparison+privateSuffix))
}

// recoverWork commits the work in a checkout that a crash left at this one's path, and removes that.
func (t *Tree) recoverWork(ctx context.Context) error {
	if err := t.convertLinkedWorktree(ctx); err != nil {
		return err
	}
	if content, err := os.ReadFile(filepath.Join(t.private, workFile)); err == nil {
		start := workStart{Folder: time.Now().Format(keptFolderLayout)}
		_ = json.Unmarshal(content, &start) // it is empty if the crash came as it was written
		t.leftOut = leftOut{limits: start.Limits, known: start.Known, folder: start.Folder}
		commit, err := os.ReadFile(filepath.Join(t.private, commitFile))
		if err != nil {
			return err
		}
		t.commit = string(commit)
		for _, lock := range []string{"index.lock", "HEAD.lock"} { // its processes are gone
			os.Remove(t.gitPath(lock))
		}
		if err := t.End(ctx, "Keep the work of an interrupted attempt", io.Discard); err != nil && !errors.Is(err, ErrWiped) {
			return err
		}
		t.leftOut = leftOut{} // the same Tree may now be made again
	}
	return t.Remove()
}

// convertLinkedWorktree migrates a checkout of format 1, which was a linked worktree of the user's repository and may hold uncommitted work.
func (t *Tree) convertLinkedWorktree(ctx context.Context) error {
	admin := t.linkedGitDir()
	if admin == "" {
		return nil
	}
	_, noWork := os.Stat(filepath.Join(admin, workFile))
	if _, gone := os.Stat(t.top); noWork == nil && gone == nil {
		if err := t.copyLinkedState(ctx, admin); err != nil {
			return err
		}
	}
	return os.RemoveAll(admin)
}

// linkedGitDir returns the folder in which the user's repository keeps this checkout as a linked worktree, or "".
func (t *Tree) linkedGitDir() string {
	parent, _ := filepath.EvalSymlinks(filepath.Dir(t.top)) // git records real paths
	worktrees := filepath.Join(t.source.commonDir, "worktrees")
	entries, _ := os.ReadDir(worktrees)
	for _, entry := range entries {
		link, _ := os.ReadFile(filepath.Join(worktrees, entry.Name(), "gitdir"))
		if strings.TrimSpace(string(link)) == filepath.Join(parent, filepath.Base(t.top), ".git") {
			return filepath.Join(worktrees, entry.Name())
		}
	}
	return ""
}

func (t *Tree) copyLinkedState(ctx context.Context, admin string) error {
	head, err := t.repo.git(ctx, t.repo.root, "--git-dir="+admin, "rev-parse", "--verify", "HEAD")
	if err != nil {
		return err
	}
	if err := t.createGitDir(ctx, head, ""); err != nil {
		return err
	}
	if _, err := t.git(ctx, "read-tree", head); err != nil {
		return err
	}
	err = t.setCommit(head)
	for _, to := range []string{t.gitPath("index"), t.gitPath("MERGE_HEAD"), filepath.Join(t.private, setUpFile), filepath.Join(t.private, workFile)} {
		if content, missing := os.ReadFile(filepath.Join(admin, filepath.Base(to))); missing == nil {
			err = errors.Join(err, os.WriteFile(to, content, 0o600))
		}
	}
	return err
}
