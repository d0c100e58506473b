package tools

import (
	"cmp"
	"context"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// These rules say when a call's arguments choose what the daemon runs, or where, and so need exec.

// choosesWhatRuns counts an empty verify too, since that turns off the checks in the settings.
func choosesWhatRuns(o tasks.Options) bool {
	return o.Command != "" || o.Verify != nil || len(o.Env) > 0
}

// admitMerge applies to a task that will land on a branch of the user's. A child lands only on its parent's.
func admitMerge(ctx context.Context, merge *bool) error {
	if caller := auth.From(ctx); merge != nil && *merge && caller.TaskID == "" {
		return caller.Need("tasks.merge", "a task with merge")
	}
	return nil
}

// visible returns a task, but to a running attempt only its own or a child of that.
func visible(ctx context.Context, tx *store.Tx, ref string) (*taskdb.Row, error) {
	task, err := taskdb.Get(tx, ref)
	if own := auth.From(ctx).TaskID; err == nil && own != "" && own != task.ID && own != task.ParentID {
		return nil, fault.New(fault.Forbidden, "a running task's token reaches only the task and its children, and %s is neither", task.ID)
	}
	return task, err
}

// governable is visible for a change, which an attempt cannot make to its own task.
func governable(ctx context.Context, tx *store.Tx, ref string) (*taskdb.Row, error) {
	task, err := visible(ctx, tx, ref)
	if err == nil && task.ID == auth.From(ctx).TaskID {
		return nil, fault.New(fault.Forbidden, "a running task's token can change only the task's children")
	}
	return task, err
}

// restartable returns a task if the caller has what creating it needed.
func restartable(ctx context.Context, tx *store.Tx, ref string) (*taskdb.Row, error) {
	task, err := governable(ctx, tx, ref)
	if err != nil {
		return nil, err
	}
	return task, admitAgain(ctx, task)
}

func admitAgain(ctx context.Context, task *taskdb.Row) error {
	return cmp.Or(needExec(ctx, task.NeedsExec, "a task with command, verify or env"), admitMerge(ctx, &task.Git.Merge))
}

func needExec(ctx context.Context, needed bool, what string) error {
	if !needed {
		return nil
	}
	return auth.From(ctx).Need(auth.Exec, what)
}
