package dispatch

import (
	"context"
	"slices"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// recover ends what a daemon that crashed left running, commits what that had written, and only then lets its tasks run again.
func (d *Dispatcher) recover(ctx context.Context) error {
	leases, err := store.View(ctx, d.DB, taskdb.Leases)
	if err != nil {
		return err
	}
	leases = slices.DeleteFunc(leases, func(l *taskdb.Lease) bool { return !d.Rules.RanHere(l) })
	var owners []proc.Owner // named by their leases too, in case a task removed its folder
	for _, lease := range leases {
		owners = append(owners, proc.NewOwner(d.Site.Folder(folder(lease))))
	}
	if _, err := proc.Sweep(d.Site.Project.Work(), owners...); err != nil {
		d.Log.Warn("cannot remove the files of earlier attempts", zap.Error(err))
	}
	if err := d.Repo.AwaitOrphans(ctx); err != nil {
		d.Log.Warn("cannot wait for git to finish", zap.Error(err))
	}
	salvaged, landed := map[string]*tasks.Changes{}, map[string]attempt.Report{}
	for _, lease := range leases {
		d.Log.Warn("the last daemon ended in mid-attempt", zap.String("task", lease.TaskID))
		task, err := store.View(ctx, d.DB, func(tx *store.Tx) (*taskdb.Row, error) { return taskdb.Get(tx, lease.TaskID) })
		if err != nil {
			return err
		}
		switch w := d.worktree(task, lease); {
		case lease.Holder == taskdb.MergeQueue:
			err = w.Repo.Salvage(ctx, w.Name, "")
			if !task.Git.Merge {
				break // it was only being pushed
			}
			// Found now, since a task that has been cancelled gets no second try at which to find it.
			if changes := w.Landed(ctx, *task.Changes); changes != nil {
				landed[lease.ID] = attempt.Report{Result: attempt.Result{Changes: changes}}
			}
		case w != nil:
			salvaged[task.ID], err = w.Salvage(ctx, lease.Attempt)
		}
		if err != nil {
			d.Log.Warn("cannot close its worktree", zap.String("task", task.ID), zap.Error(err))
		}
	}
	if remote := d.Topology.SharedRemote(d.Settings.Get()); remote != "" {
		if err := d.Repo.Rejoin(ctx, remote); err != nil {
			d.Log.Warn("cannot hand on the branches that tasks have here", zap.Error(err))
		}
	}
	return d.DB.Write(ctx, func(tx *store.Tx) error {
		for id, report := range landed {
			lease, err := taskdb.LeaseByID(tx, id) // another daemon may have ended it meanwhile
			if lease != nil {
				err = d.Rules.Record(tx, lease, report)
			}
			if err != nil {
				return err
			}
		}
		return d.Rules.Restart(tx, salvaged)
	})
}
