package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
)

// prepare ends what a crash left, waits for the daemon, and sees that the clone can do what that will ask.
func (w *worker) prepare(ctx context.Context) error {
	if _, err := proc.Sweep(w.runner.Project.Work()); err != nil {
		return err
	}
	if err := w.runner.Repo.AwaitOrphans(ctx); err != nil {
		w.log.Warn("cannot wait for git to finish", zap.Error(err))
	}
	for told := false; ; told = true {
		err := w.join(ctx, "starting")
		if err == nil {
			break
		} else if fault.Is(err, fault.Unauthenticated) {
			return errors.New("the token is missing or wrong; give one with the permission fleet.work in CLAUDE_FLOW_TOKEN or --token")
		} else if !fault.Is(err, fault.Unavailable) {
			return err
		} else if !told {
			w.log.Warn("waiting for the daemon", zap.Error(err))
		}
		if !pause(ctx, retry) {
			return nil
		}
	}
	remote, root := w.terms.Load().Remote, w.runner.Project.Root
	if remote == "" {
		return nil
	} else if !project.InRepository(root) {
		return fmt.Errorf("the project is a git repository, and %s is not; run the worker in a clone of its own", root)
	} else if err := w.runner.Repo.CheckRemote(ctx, remote); err != nil {
		return fmt.Errorf("the worker must be able to push to the remote %s with no prompt, and cannot: %w", remote, err)
	}
	if err := w.recognise(ctx, remote); err != nil {
		return err
	}
	if err := w.runner.Repo.Rejoin(ctx, remote); err != nil {
		w.log.Warn("cannot close the worktrees of earlier attempts", zap.Error(err))
	}
	return nil
}

// recognise returns an error if the clone's remote is another repository than the daemon's: no branch of the two is at the same commit.
func (w *worker) recognise(ctx context.Context, remote string) error {
	for range 3 { // since a merge may land between the two looks
		own, err := w.runner.Repo.Tips(ctx, remote)
		theirs := w.terms.Load().Tips
		if err != nil || len(own)+len(theirs) == 0 || slices.ContainsFunc(theirs, func(tip string) bool { return slices.Contains(own, tip) }) {
			return err
		} else if err := w.join(ctx, "starting"); refused(err) {
			return err
		}
	}
	return fmt.Errorf("the remote %s of %s is another repository than the daemon's; run the worker in a clone of that", remote, w.runner.Project.Root)
}
