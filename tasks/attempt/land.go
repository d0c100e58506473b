package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// maxRaces is how often a base may move during its checks before other work gets a turn.
const maxRaces = 3

// push sends the task's branch to the remote.
func (s spec) push(ctx context.Context) (report Report) {
	w, send := s.Worktree, s.Worktree.Repo.Push
	if w.Share != "" {
		send = w.Repo.Deliver
	}
	leave, err := w.arrive(ctx)
	defer leave("")
	if err == nil {
		err = send(ctx, w.Base.Remote, w.Branch)
	}
	if err != nil {
		report.Blocked, report.Error = secret.Mask(fmt.Sprintf("cannot push %s to %s: %v", w.Branch, w.Base.Remote, err), s.Secrets), failure(ctx, nil)
	}
	return report
}

// merge merges the task's branch with its base, runs the checks on that, and only then moves the base.
func (s spec) merge(ctx context.Context) Report {
	report := Report{Passed: s.Passed}
	failed := s.within(ctx, func(ctx context.Context) error {
		leave, err := s.Worktree.arrive(ctx)
		defer leave("")
		if err != nil {
			return err
		}
		if s.Worktree.Share != "" && !s.Worktree.Repo.Has(ctx, report.Passed.Commit) { // another machine made it
			report.Passed = checkout.Trial{}
		}
		for range maxRaces {
			if err = s.land(ctx, &report); !errors.Is(err, checkout.ErrMoved) {
				break
			}
		}
		return err
	})
	switch {
	case report.Changes != nil && report.Changes.Merged: // whatever happened to ctx since
	case failed.Kind == tasks.KindRuntime:
		report.Blocked = fmt.Sprintf("cannot merge into %s: %s", s.Worktree.Base.Name, failed.Message)
	default:
		report.Error = failed
	}
	return report
}

func (s spec) land(ctx context.Context, report *Report) error {
	w := s.Worktree
	trial, err := w.Repo.Plot(ctx, w.Branch, s.Task.Changes.Commit, w.Start, w.Base)
	if err != nil {
		return err
	}
	changes := *s.Task.Changes
	if trial.Commit == "" {
		latest, err := w.changes(ctx, trial.Work, trial.Onto)
		if err != nil {
			return err
		}
		if changes = *latest; report.Passed.Onto != trial.Onto || report.Passed.Work != trial.Work {
			if err := s.try(ctx, &trial, report); err != nil || ctx.Err() != nil {
				return err
			}
			report.Passed = trial
		}
		if trial = report.Passed; ctx.Err() != nil {
			return ctx.Err()
		}
		if err := w.Repo.Land(ctx, w.Base, trial); err != nil {
			return err
		}
		if w.Share != "" && w.Base.Remote != "" {
			if err := w.Repo.Prune(ctx, w.Share, trial); err != nil {
				fmt.Fprintf(s.Log, "cannot delete the refs of its attempts from %s: %v\n", w.Share, err)
			}
		}
	}
	report.Changes = w.merged(ctx, changes, trial.Commit)
	return nil
}

// merged deletes the branch, whose work is now in holder.
func (w *Worktree) merged(ctx context.Context, changes tasks.Changes, holder string) *tasks.Changes {
	if w.Repo.Forget(context.WithoutCancel(ctx), w.Branch, holder) {
		changes.Branch = ""
	}
	changes.Merged = true
	return &changes
}

// Landed finishes a merge that a crash cut off after the base had moved. It returns nil if that had not.
func (w *Worktree) Landed(ctx context.Context, changes tasks.Changes) *tasks.Changes {
	if onto, landed := w.Repo.Landed(ctx, w.Branch, changes.Commit, w.Base); landed {
		return w.merged(ctx, changes, onto)
	}
	return nil
}

func (s spec) try(ctx context.Context, trial *checkout.Trial, report *Report) error {
	w := s.Worktree
	fmt.Fprintf(s.Log, "merge: %s into %s\n", w.Branch, w.Base.Name)
	tree, conflicts, err := w.Repo.Try(ctx, w.Name, fmt.Sprintf("Merge %q\n\n%s", s.Task.Label(), s.trailer()), trial)
	if err != nil {
		return err
	} else if len(conflicts) > 0 {
		return conflict("its work conflicts with "+w.Base.Name+" in", conflicts)
	}
	if report.Checks = nil; len(s.Task.Verify) > 0 {
		if err = s.enter(ctx, tree); err == nil {
			err = s.verify(ctx, &report.Result)
		} else {
			err = &tasks.Error{Kind: tasks.KindVerify, Message: err.Error()}
		}
	}
	if err != nil {
		err = fmt.Errorf("once merged with %s, %w", w.Base.Name, err)
	}
	return cmp.Or(err, tree.Remove(context.WithoutCancel(ctx)))
}
