package attempt

import (
	"context"
	"errors"
	"io"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/verify"
)

// A comparisonAttempt is an attempt with no work, which runs another attempt's checks on another commit, in a checkout of its own.
type comparisonAttempt struct{ *Attempt }

// newComparisonAttempt returns one that shares nothing with a, so it may run beside it.
func (a *Attempt) newComparisonAttempt() comparisonAttempt {
	request, name := a.Request, checkout.ComparisonName(a.Task.ID)
	request.Branch = &checkout.TaskBranch{Plan: checkout.Plan{Name: name, Base: a.Branch.Base}}
	request.Task.ID, request.Folder, request.Token, request.Agent, request.Reviewer = name, a.Folder+".base", "", nil, nil
	s := a.runner.newAttempt(&request, noDaemon{}, io.Discard)
	s.secrets, s.isComparison = a.secrets, true
	return comparisonAttempt{s}
}

func (s comparisonAttempt) key(ctx context.Context, commit string) (string, error) {
	tree, err := s.repo.TreeID(ctx, commit)
	return verify.Key(tree, s.conditions()), err
}

func (s comparisonAttempt) cachedRun(ctx context.Context, commit string) (*verify.Run, error) {
	key, err := s.key(ctx, commit)
	if err != nil {
		return nil, err
	}
	return s.runner.runs.Get(ctx, key, func() (*verify.Run, error) { return s.runChecksOn(ctx, commit, commit) })
}

func (s comparisonAttempt) freshRun(ctx context.Context, commit string) (*verify.Run, error) {
	key, err := s.key(ctx, commit)
	if err != nil {
		return nil, err
	}
	run, err := s.runChecksOn(ctx, commit, commit)
	if err == nil {
		_ = s.runner.runs.Put(key, run) // the older one is then used again
	}
	return run, err
}

// runChecksOn returns an error only if no checkout could be made, or ctx has ended.
func (s comparisonAttempt) runChecksOn(ctx context.Context, base, commit string) (run *verify.Run, err error) {
	checks := func(ctx context.Context, a *Attempt, _ func(context.Context) error) error {
		tree, err := a.repo.CheckoutCommit(ctx, a.Branch.Name, a.Branch.Base, base, commit, a.log)
		if err != nil {
			return err
		}
		defer tree.Release(ctx) //nolint:errcheck // the next such checkout removes what is left
		ctx = a.enter(ctx, &worktree{Tree: tree, base: base})
		if err := a.setUp(ctx); err != nil {
			return err
		}
		checker := a.checker(true)
		checker.Run = s.runCheck
		run, err = checker.RunAll(ctx, a.Task.Verify, a.log)
		return err
	}
	failure := s.run(ctx, []Stage{limitsStage, sandboxStage, trustStage, checks}).Error
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case failure == nil:
		return run, nil
	case s.worktree == nil:
		return nil, errors.New(failure.Message)
	}
	return &verify.Run{Obstacle: failure.Message, TimedOut: failure.Kind == tasks.KindTimeout}, nil
}

// runCheck counts a check as failed if the commit lacks its folder or its program, since the work may have made those.
func (s comparisonAttempt) runCheck(ctx context.Context, line string, alone bool) (verify.CheckRun, error) {
	run, err := s.Attempt.runCheck(ctx, line, alone)
	if failure, ok := errors.AsType[*tasks.Error](err); ok && failure.Kind == tasks.KindVerify {
		return verify.NewCheckRun(line, proc.Result{StatusCode: 127, Stderr: failure.Message}, nil), nil
	}
	return run, err
}
