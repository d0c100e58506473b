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
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// maxFiles is how many changed files a task's record names.
const maxFiles = 1000

// Worktree says how to make the place where an attempt works.
type Worktree struct {
	Repo *checkout.Repo `json:"-"`
	checkout.Plan
	// Setup is orchestrator.worktreeSetup.
	Setup []string
	// Start is the newest commit of the base that the branch was given.
	Start string
	// Share is the remote through which several machines hand work on, if they do.
	Share string
	// Accepted is the commit that the task's record has for the branch, if it has one.
	Accepted string

	subdir    string // where in the project the work happens
	conflicts []string
	broken    error // of the set-up
}

// onBranch makes the attempt on the task's branch, wherever that was last.
func (s spec) onBranch(ctx context.Context, result *Result) error {
	leave, err := s.Worktree.arrive(ctx)
	if err != nil {
		return result.homeless(err)
	}
	published := ""
	defer func() { leave(published) }()
	if err = s.inWorktree(ctx, result); result.Changes == nil {
		return err
	}
	if failed := s.publish(ctx, result.Changes); failed != nil {
		result.Changes = nil
		return failed
	}
	published = result.Changes.Commit
	return err
}

// homeless says why there is no worktree, and whether that will pass.
func (r *Result) homeless(err error) error {
	switch r.Unstarted = true; {
	case errors.Is(err, checkout.ErrInUse):
		return fmt.Errorf("%w; it starts once that is on another branch, or removed", err)
	case errors.Is(err, checkout.ErrAway):
		return fmt.Errorf("%w; it starts once that is", err)
	}
	r.Unstarted = false
	return fmt.Errorf("cannot make its worktree: %w", err)
}

// inWorktree makes the attempt in a worktree. However that goes, the work is committed and the worktree removed.
func (s spec) inWorktree(ctx context.Context, result *Result) error {
	w := s.Worktree
	tree, conflicts, base, err := w.Repo.Checkout(ctx, w.Plan)
	if err != nil {
		return result.homeless(err)
	}
	lasting := context.WithoutCancel(ctx)
	w.conflicts = slices.Compact(slices.Sorted(slices.Values(append(conflicts, tree.Unresolved(ctx, base, nil)...))))
	if len(w.conflicts) > 0 && s.Agent == nil {
		return errors.Join(conflict("the work that it starts from conflicts in", w.conflicts), tree.Remove(lasting))
	}
	// Earlier work may be what broke the set-up, and only the agent can mend that.
	mendable := s.Agent != nil && (len(w.Bring) > 0 || s.Task.Changes != nil && len(s.Task.Changes.Files) > 0)
	if w.broken = s.enter(ctx, tree); w.broken != nil && !mendable || ctx.Err() != nil {
		return errors.Join(w.broken, tree.Remove(lasting))
	}
	if err = tree.Begin(ctx); err == nil {
		err = s.work(ctx, result)
	}

	_, delegating := s.Ledger.activity()
	commit, failed := tree.End(lasting, s.Task.Label()+"\n\n"+s.trailer(), delegating, s.Log)
	if failed != nil {
		return failed
	}
	if err == nil && ctx.Err() == nil {
		err = s.judge(ctx, tree, base, result)
	}
	if failed := tree.Remove(lasting); failed != nil {
		fmt.Fprintf(s.Log, "cannot remove the worktree: %v\n", failed)
	}
	result.Changes, failed = w.changes(lasting, commit, base)
	if failed == nil && !delegating && w.Repo.Forget(lasting, w.Branch, base) {
		result.Changes.Branch = ""
	}
	return cmp.Or(err, failed)
}

// judge checks what has been committed.
func (s spec) judge(ctx context.Context, tree *checkout.Tree, base string, result *Result) error {
	if marked := tree.Unresolved(ctx, base, s.Worktree.conflicts); len(marked) > 0 {
		return conflict("conflict markers are still in", marked)
	}
	if s.Worktree.broken != nil {
		if err := s.enter(ctx, tree); err != nil {
			return &tasks.Error{Kind: tasks.KindVerify, Message: err.Error()}
		}
	}
	return s.verify(ctx, result)
}

// enter prepares a new worktree, and points the attempt at it.
func (s *spec) enter(ctx context.Context, tree *checkout.Tree) error {
	s.Dir, s.Env = filepath.Join(tree.Dir, s.Worktree.subdir), checkout.Unlocated(s.Env)
	return tree.SetUp(ctx, s.Worktree.Setup, s.env(s.Variables), s.Log)
}

func (s spec) trailer() string { return "Task: " + s.Task.ID }

func (w *Worktree) changes(ctx context.Context, commit, base string) (*tasks.Changes, error) {
	from, files, err := w.Repo.Changes(ctx, commit, base)
	if err != nil {
		return nil, err
	}
	return &tasks.Changes{Branch: w.Branch, Commit: commit, From: from, Files: files[:min(len(files), maxFiles)]}, nil
}

// Changes returns what the branch holds now, or nil if there is no such branch.
func (w *Worktree) Changes(ctx context.Context) (*tasks.Changes, error) {
	if tip := w.Repo.Tip(ctx, w.Branch); tip != "" {
		return w.changes(ctx, tip, w.Base.Ref())
	}
	return nil, nil
}

func conflict(what string, files []string) error {
	return &tasks.Error{Kind: tasks.KindConflict, Message: what + " " + text.Head(strings.Join(files, ", "), 1000)}
}
