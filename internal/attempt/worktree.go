package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/internal/workspace"
	"github.com/claudeflow/claude-flow/tasks"
)

// maxFiles is how many changed files a task's record names.
const maxFiles = 1000

// Worktree says how to make the place where an attempt works.
type Worktree struct {
	Repo *workspace.Repo
	workspace.Plan
	// Setup is orchestrator.worktreeSetup, and Subdir is where in the project the work happens.
	Setup  []string
	Subdir string

	conflicts []string
}

// inWorktree makes the attempt on the task's branch. However that goes, the work is committed and the worktree removed.
func (s Spec) inWorktree(ctx context.Context, result *Result) error {
	w := s.Worktree
	tree, conflicts, base, err := w.Repo.Checkout(ctx, w.Plan)
	if err != nil {
		return fmt.Errorf("cannot make its worktree: %w", err)
	}
	w.conflicts = slices.Compact(slices.Sorted(slices.Values(append(conflicts, tree.Unresolved(ctx, base, nil)...))))
	if len(w.conflicts) > 0 && s.Agent == nil {
		return errors.Join(conflict("the work that it starts from conflicts in", w.conflicts), tree.Remove(context.WithoutCancel(ctx)))
	}
	err = s.enter(ctx, tree)
	if err == nil {
		err = s.work(ctx, result)
	}

	lasting := context.WithoutCancel(ctx)
	if failed := tree.Commit(lasting, s.Task.Label()+"\n\n"+s.trailer()); failed != nil {
		return fmt.Errorf("cannot commit the work in %s, which has been kept: %w", tree.Dir, failed)
	}
	if err == nil && ctx.Err() == nil {
		if marked := tree.Unresolved(lasting, base, w.conflicts); len(marked) > 0 {
			err = conflict("conflict markers are still in", marked)
		} else {
			err = s.verify(ctx, result)
		}
	}
	if failed := tree.Remove(lasting); failed != nil {
		fmt.Fprintf(s.Log, "cannot remove the worktree: %v\n", failed)
	}
	changes, failed := w.changes(lasting, base)
	if _, delegating := s.Ledger.Activity(); failed == nil && !delegating && w.Repo.Forget(lasting, w.Branch, base) {
		changes.Branch = ""
	}
	result.Changes = changes
	return cmp.Or(err, failed)
}

// enter prepares a new worktree, and points the attempt at it.
func (s *Spec) enter(ctx context.Context, tree *workspace.Tree) error {
	s.Dir, s.Env = filepath.Join(tree.Dir, s.Worktree.Subdir), workspace.Unlocated(s.Env)
	return tree.SetUp(ctx, s.Worktree.Setup, s.env(s.Variables), s.Log)
}

func (s Spec) trailer() string { return "Task: " + s.Task.ID }

func (w *Worktree) changes(ctx context.Context, base string) (*tasks.Changes, error) {
	commit, from, files, err := w.Repo.Changes(ctx, w.Branch, base)
	if err != nil {
		return nil, err
	}
	return &tasks.Changes{Branch: w.Branch, Commit: commit, From: from, Files: files[:min(len(files), maxFiles)]}, nil
}

// Changes returns what the branch holds now, or nil if there is no such branch.
func (w *Worktree) Changes(ctx context.Context) (*tasks.Changes, error) {
	if w.Branch == "" || w.Repo.Tip(ctx, w.Branch) == "" {
		return nil, nil
	}
	return w.changes(ctx, w.Base.Ref())
}

func conflict(what string, files []string) error {
	return &tasks.Error{Kind: tasks.KindConflict, Message: what + " " + text.Head(strings.Join(files, ", "), 1000)}
}
