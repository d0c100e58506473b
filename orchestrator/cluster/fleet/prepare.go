package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/agents/runtimes/home"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// prepare ends the processes that a crash left, waits for the daemon, and checks that the clone can push to the project's remote.
func (w *worker) prepare(ctx context.Context) error {
	if _, err := proc.Sweep(w.runner.Project.WorkDir()); err != nil {
		return err
	}
	if err := w.runner.EndUnfinished(); err != nil {
		return err
	}
	if err := home.Sweep(w.runner.Project); err != nil {
		w.log.Warn("cannot clean up the private folders of agent CLIs", zap.Error(err))
	}
	if err := w.runner.Repo.AwaitOrphans(ctx); err != nil {
		w.log.Warn("cannot wait for git to finish", zap.Error(err))
	}
	for warned := false; ; warned = true {
		err := w.join(ctx, "starting")
		if err == nil {
			break
		} else if fault.Is(err, fault.Unauthenticated) {
			return errors.New("the token is missing or wrong; give one with the permission fleet.work in CLAUDE_FLOW_TOKEN or --token")
		} else if !fault.Is(err, fault.Unavailable) {
			return err
		} else if !warned {
			w.log.Warn("waiting for the daemon", zap.Error(err))
		}
		if !sleep(ctx, retryDelay) {
			return nil
		}
	}
	remote, root := w.daemonSettings.Load().Remote, w.runner.Project.Root
	if remote == "" {
		return nil
	} else if !project.InRepository(root) {
		return fmt.Errorf("the project is a git repository, and %s is not; run the worker in a clone of its own", root)
	} else if err := w.runner.Repo.CheckRemote(ctx, remote); err != nil {
		return fmt.Errorf("the worker must be able to push to the remote %s with no prompt, and cannot: %w", remote, err)
	}
	if err := w.checkSameRemote(ctx, remote); err != nil {
		return err
	}
	if err := w.checkSameHooks(ctx); err != nil {
		return err
	}
	w.runner.Repo.AlwaysSign = w.daemonSettings.Load().Signs
	certain, likely := w.runner.Settings.Get().KnownSecrets(root, w.runner.Environ)
	secrets := checkout.Secrets{Known: secret.NewSet(append(certain, likely...))}
	if err := w.runner.Repo.RecoverAndPublish(ctx, secrets, remote); err != nil {
		w.log.Warn("cannot close the worktrees of earlier attempts", zap.Error(err))
	}
	return nil
}

// checkSameHooks returns an error if the clone lacks a git hook that the daemon's has. Work would otherwise land without passing it.
func (w *worker) checkSameHooks(ctx context.Context) error {
	wanted := w.daemonSettings.Load().Hooks
	if len(wanted) == 0 {
		return nil
	}
	own, _, err := w.runner.Repo.Hooks(ctx, "HEAD")
	missing := slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return slices.Contains(own, name) })
	if err != nil || len(missing) == 0 {
		return err
	}
	return fmt.Errorf("the daemon's clone has git hooks that %s lacks (%s); install them there too, since a worker runs those of its own clone",
		w.runner.Project.Root, strings.Join(missing, ", "))
}

// checkSameRemote returns an error if the clone's remote is another repository than the daemon's: no branch of the two is at the same commit.
func (w *worker) checkSameRemote(ctx context.Context, remote string) error {
	for range 3 { // since a merge may land between the two reads
		own, err := w.runner.Repo.Tips(ctx, remote)
		theirs := w.daemonSettings.Load().Tips
		if err != nil || len(own)+len(theirs) == 0 || slices.ContainsFunc(theirs, func(tip string) bool { return slices.Contains(own, tip) }) {
			return err
		} else if err := w.join(ctx, "starting"); isRefusal(err) {
			return err
		}
	}
	return fmt.Errorf("the remote %s of %s is another repository than the daemon's; run the worker in a clone of that", remote, w.runner.Project.Root)
}
