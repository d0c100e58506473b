package dispatch

import (
	"context"
	"errors"
	"io"
	"slices"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/agents/runtimes/home"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/deliver"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// recoverFromCrash ends the processes that an earlier daemon left, commits what they had written, and only then lets their tasks run again.
func (d *Dispatcher) recoverFromCrash(ctx context.Context) error {
	leases, err := store.View(ctx, d.DB, taskdb.Leases)
	if err != nil {
		return err
	}
	leases = slices.DeleteFunc(leases, func(l *taskdb.Lease) bool { return !d.Rules.RanHere(l) })
	d.endLeftoverProcesses(ctx, leases)

	recovered, landed := map[string]*tasks.Changes{}, map[string]*deliver.Change{} // by task, and by lease
	for _, lease := range leases {
		d.Log.Warn("the last daemon ended in mid-attempt", zap.String("task", lease.TaskID))
		task, err := store.View(ctx, d.DB, func(tx *store.Tx) (*taskdb.Row, error) { return taskdb.Get(tx, lease.TaskID) })
		if err != nil {
			return err
		}
		switch branch := d.taskBranch(task); {
		case lease.Holder == taskdb.MergeQueue:
			err = errors.Join(branch.Repo.RecoverWorktree(ctx, branch.Name, branch.Branch),
				branch.Repo.RecoverWorktree(ctx, branch.Name+".merge", "")) // as format 1 named it
			if task.Git.Merge && !task.Git.PR { // looked for now, since a task that has been cancelled gets no second merge that would notice
				earlier, readErr := store.View(ctx, d.DB, func(tx *store.Tx) ([]*taskdb.Row, error) { return taskdb.UnlandedAtStart(tx, task) })
				if readErr != nil {
					return readErr
				}
				landed[lease.ID] = &deliver.Change{Branch: branch, Changes: *task.Changes, Offered: task.Git.Offered, Unlanded: taskdb.Unlanded(earlier), Log: io.Discard}
				landed[lease.ID].Recover(ctx)
			}
		case branch != nil:
			if branch.Secrets, err = d.Rules.BranchSecrets(ctx, d.DB, task); err != nil {
				return err
			}
			recovered[task.ID], err = branch.Recover(ctx, lease.Attempt)
		}
		if err != nil {
			d.Log.Warn("cannot close its worktree", zap.String("task", task.ID), zap.Error(err))
		}
	}
	if remote := d.Topology.SharedRemote(d.Settings.Get()); remote != "" {
		secrets, err := d.Rules.BranchSecrets(ctx, d.DB, nil)
		if err == nil {
			secrets.Known, err = d.withSecretsOfBranches(ctx, secrets.Known)
		}
		if err != nil {
			return err
		}
		if err := d.Runner.Repo.RecoverAndPublish(ctx, secrets, remote); err != nil {
			d.Log.Warn("cannot hand on the branches that tasks have here", zap.Error(err))
		}
	}
	return d.DB.Write(ctx, func(tx *store.Tx) error {
		for leaseID, change := range landed {
			if change.Result != deliver.Landed {
				continue
			}
			lease, err := taskdb.LeaseByID(tx, leaseID)
			if lease != nil { // another daemon may have ended it meanwhile
				err = d.Rules.SettleLease(tx, lease, attempt.Outcome{Kind: attempt.Succeeded, Changes: &change.Changes, Included: change.Included})
			}
			if err != nil {
				return err
			}
		}
		return d.Rules.RecoverAfterRestart(tx, recovered)
	})
}

// withSecretsOfBranches adds to known the secrets of each task that has a branch on this machine.
func (d *Dispatcher) withSecretsOfBranches(ctx context.Context, known *secret.Set) (*secret.Set, error) {
	ids := d.Runner.Repo.TasksWithBranches(ctx)
	return store.View(ctx, d.DB, func(tx *store.Tx) (*secret.Set, error) {
		for _, id := range ids {
			if task, err := taskdb.Get(tx, id); err == nil {
				known = task.WithSecrets(known)
			} else if !fault.Is(err, fault.NotFound) && !fault.Is(err, fault.Invalid) {
				return nil, err
			}
		}
		return known, nil
	})
}

func (d *Dispatcher) endLeftoverProcesses(ctx context.Context, leases []*taskdb.Lease) {
	var owners []proc.Owner // Sweep finds owners by their folders, but a task may have removed its own
	for _, lease := range leases {
		owners = append(owners, d.owner(lease))
	}
	if _, err := proc.Sweep(d.Runner.Project.WorkDir(), owners...); err != nil {
		d.Log.Warn("cannot remove the files of earlier attempts", zap.Error(err))
	}
	if err := d.Runner.EndUnfinished(); err != nil {
		d.Log.Warn("cannot record that earlier attempts have ended", zap.Error(err))
	}
	if err := home.Sweep(d.Runner.Project); err != nil {
		d.Log.Warn("cannot clean up the private folders of agent CLIs", zap.Error(err))
	}
	if err := d.Runner.Repo.AwaitOrphans(ctx); err != nil {
		d.Log.Warn("cannot wait for git to finish", zap.Error(err))
	}
}
