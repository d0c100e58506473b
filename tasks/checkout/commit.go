package checkout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// These files are in a worktree's own git folder, so that they outlive a crash.
const (
	// setUpFile holds a setUp.
	setUpFile = "claude-flow-setup"
	// workFile exists while it may hold work. Before and after, what is in it comes from the set-up or the checks.
	workFile = "claude-flow-work"
)

func (t *Tree) gitFile(ctx context.Context, name string) (string, error) {
	return t.repo.git(ctx, t.top, "rev-parse", "--path-format=absolute", "--git-path", name)
}

// Begin says that work starts in the worktree. Until End, tasks whose base is its branch start from what is in it.
func (t *Tree) Begin(ctx context.Context) error {
	file, err := t.gitFile(context.WithoutCancel(ctx), workFile)
	if err != nil {
		return err
	}
	t.repo.moving.Lock()
	defer t.repo.moving.Unlock()
	t.repo.working[t.branch] = t
	return os.WriteFile(file, nil, 0o600)
}

// End commits the work, and returns that commit. With detach the worktree stays at it, even if the branch moves on.
// A repository that was made inside cannot be committed, so it is moved out, and log says where.
func (t *Tree) End(ctx context.Context, message string, detach bool, log io.Writer) (commit string, err error) {
	r := t.repo
	r.moving.Lock()
	defer r.moving.Unlock()
	delete(r.working, t.branch)
	nested, err := t.commit(ctx, message)
	for _, dir := range nested {
		kept := filepath.Join(r.trees+"-kept", filepath.Base(t.top)+time.Now().Format("-20060102-150405.000"), dir)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(kept), 0o700), os.Rename(filepath.Join(t.top, dir), kept))
		if err == nil {
			fmt.Fprintf(log, "%s is a repository of its own, so it was not committed; it is now %s\n", dir, kept)
		}
	}
	if err == nil && detach {
		err = t.detach(ctx)
	}
	var file string
	if err == nil {
		file, err = t.gitFile(ctx, workFile)
	}
	if err != nil {
		return "", fmt.Errorf("cannot commit the work in %s, which has been kept: %w", t.top, err)
	}
	return r.commit(ctx, t.top, "HEAD"), os.Remove(file)
}

func (t *Tree) detach(ctx context.Context) error {
	_, err := t.repo.git(ctx, t.top, "update-ref", "--no-deref", "HEAD", "HEAD")
	return err
}

// commit puts all that has changed on the worktree's branch, but for the set-up's files and the repositories that it returns.
func (t *Tree) commit(ctx context.Context, message string) (nested []string, err error) {
	r := t.repo
	head, _ := r.git(ctx, t.top, "symbolic-ref", "--quiet", "HEAD")
	strayed := head != "refs/heads/"+t.branch
	if strayed { // perhaps to a branch of the user's
		if err := t.detach(ctx); err != nil {
			return nil, err
		}
	}
	if nested, err = t.stage(ctx); err != nil {
		return nil, err
	}
	staged, err := r.git(ctx, t.top, "diff", "--cached", "--raw")
	if err == nil && (staged != "" || r.commit(ctx, t.top, "MERGE_HEAD") != "") {
		_, err = r.git(ctx, t.top, append(r.identity(), "commit", "--quiet", "--cleanup=whitespace", "-m", message)...)
	}
	if err == nil && strayed {
		err = t.returnToBranch(ctx, message)
	}
	return nested, err
}

func (t *Tree) untracked(ctx context.Context) ([]string, error) {
	return t.repo.paths(ctx, t.top, "ls-files", "-z", "--others", "--exclude-standard")
}

func (t *Tree) modified(ctx context.Context) ([]string, error) {
	return t.repo.paths(ctx, t.top, "diff", "--name-only", "--no-renames", "-z")
}

func (t *Tree) stage(ctx context.Context) (nested []string, err error) {
	file, err := t.gitFile(ctx, setUpFile)
	if err != nil {
		return nil, err
	}
	fresh, err := t.untracked(ctx)
	if err != nil {
		return nil, err
	}
	wanted, err := t.modified(ctx)
	if err != nil {
		return nil, err
	}
	var done setUp
	if record, err := os.ReadFile(file); err == nil { // there is none without a set-up
		if err := json.Unmarshal(record, &done); err != nil {
			return nil, err
		}
	}
	wanted = slices.DeleteFunc(wanted, func(name string) bool {
		at, bySetUp := done.Changed[name]
		return bySetUp && at == t.written(name)
	})
	for _, name := range fresh {
		if dir, isRepository := strings.CutSuffix(name, "/"); isRepository && !done.Made[name] {
			nested = append(nested, dir)
		} else if !done.Made[name] {
			wanted = append(wanted, name)
		}
	}
	byList := func(names []string, args ...string) error {
		if len(names) == 0 {
			return nil
		}
		err := os.WriteFile(file+".paths", []byte(strings.Join(names, "\x00")), 0o600)
		if err == nil {
			_, err = t.repo.git(ctx, t.top, append(args, "--pathspec-from-file="+file+".paths", "--pathspec-file-nul")...)
		}
		return err
	}
	if err := byList(wanted, "add", "--force"); err != nil {
		return nested, err
	}
	return nested, byList(slices.Collect(maps.Keys(done.Made)), "rm", "-r", "--quiet", "--cached", "--force", "--ignore-unmatch")
}

// returnToBranch merges into the task's branch what an agent did on another.
func (t *Tree) returnToBranch(ctx context.Context, message string) error {
	elsewhere := t.repo.commit(ctx, t.top, "HEAD")
	args := []string{"checkout", "--quiet", t.branch, "--"}
	if t.repo.Tip(ctx, t.branch) == "" { // it renamed the branch
		args = []string{"checkout", "--quiet", "-b", t.branch}
	}
	if _, err := t.repo.git(ctx, t.top, args...); err != nil {
		return err
	}
	conflicts, err := t.merge(ctx, elsewhere, message)
	if len(conflicts) > 0 {
		return fmt.Errorf("the agent left its branch, and its commit %s conflicts with that", elsewhere)
	}
	return err
}

// recoverWork commits the work in a worktree that a crash left at this one's path, and removes that.
func (t *Tree) recoverWork(ctx context.Context) error {
	if _, err := os.Stat(filepath.Join(t.top, ".git")); err != nil {
		_ = t.Remove(ctx) // git may still list a folder that someone deleted
		return nil
	}
	file, err := t.gitFile(ctx, workFile)
	if err != nil {
		return err
	}
	if _, err := os.Stat(file); err == nil {
		os.Remove(filepath.Join(filepath.Dir(file), "index.lock")) // its processes are gone
		if _, err := t.End(ctx, "Keep the work of an interrupted attempt", false, io.Discard); err != nil {
			return err
		}
	}
	return t.Remove(ctx)
}

// RecoverWorktree closes the worktree that a crash may have left under a name.
func (r *Repo) RecoverWorktree(ctx context.Context, name, branch string) error {
	return (&Tree{repo: r, top: filepath.Join(r.trees, name), branch: branch}).recoverWork(ctx)
}
