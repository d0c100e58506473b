package tools

import (
	"cmp"
	"context"
	"slices"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Cancellation is the input of tasks/cancel.
type Cancellation struct {
	TaskRef
	Reason string `json:"reason,omitempty" max:"1000" jsonschema:"Why, for the record"`
}

// Cancelled is its result.
type Cancelled struct {
	TaskID string       `json:"taskId" jsonschema:"The task's id"`
	Status tasks.Status `json:"status" jsonschema:"cancelled, or how it had already ended"`
	Reason string       `json:"reason" jsonschema:"Why"`
}

func (k *Kit) tasksCancel() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/cancel", Title: "Cancel a task", Permission: "tasks.cancel", Effect: pipeline.Removes,
		Description: "Stop a task, its processes and the tasks that depend on it. Use it on an ended one to dismiss it.",
		Returns:     "its status, once its processes are gone.",
		Errors:      "not_found.",
		Example:     `{"taskId":"7QK2MD","reason":"no longer needed"}`,
	}, func(ctx context.Context, in Cancellation) (Cancelled, error) {
		out := Cancelled{Reason: cmp.Or(in.Reason, "cancelled by "+auth.From(ctx).Name)}
		err := k.DB.Write(ctx, func(tx *store.Tx) error {
			task, err := governable(ctx, tx, in.TaskID)
			if err == nil {
				err = k.Rules.Cancel(tx, task, out.Reason)
				out.TaskID, out.Status = task.ID, task.Status
				if task.Message != out.Reason {
					out.Reason = "it had already ended"
				}
			}
			return err
		})
		if err != nil {
			return out, err
		}
		if err := k.awaitStopped(ctx); err != nil {
			return out, err
		}
		task, err := k.task(ctx, out.TaskID)
		if task.Status == tasks.Completed && out.Status == tasks.Cancelled {
			out.Status, out.Reason = task.Status, "its work had already landed"
		}
		return out, err
	})
}

// awaitStopped waits for the attempts that have been told to stop so far.
func (k *Kit) awaitStopped(ctx context.Context) error {
	var stopping []*taskdb.Lease
	return k.Bus.Await(ctx, "task:", stopWait, func() (bool, error) {
		leases, err := store.View(ctx, k.DB, taskdb.Leases)
		first := stopping == nil
		stopping = slices.DeleteFunc(leases, func(l *taskdb.Lease) bool {
			return l.Revoked == "" || !first && !slices.ContainsFunc(stopping, func(was *taskdb.Lease) bool { return was.Account() == l.Account() })
		})
		return len(stopping) == 0, err
	})
}
