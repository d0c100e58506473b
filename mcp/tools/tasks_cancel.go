package tools

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// CancelInput is the input of tasks/cancel.
type CancelInput struct {
	TaskRef
	Precondition
	Reason string `json:"reason,omitempty" max:"1000" jsonschema:"Why, for the record"`
}

// CancelResult is its result.
type CancelResult struct {
	TaskID string       `json:"taskId" jsonschema:"The task's id"`
	Title  string       `json:"title" jsonschema:"Its title"`
	Status tasks.Status `json:"status" jsonschema:"cancelled, or how it had already ended"`
	Reason string       `json:"reason" jsonschema:"Why"`
}

func (ts *TaskTools) tasksCancel() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/cancel", Title: "Cancel a task", Permission: "tasks.cancel", Effect: pipeline.Removes,
		Description: "Stop a task, its processes and its dependents. Use it on an ended one to dismiss it.",
		Returns:     "its status, once its processes are gone.",
		Errors:      "not_found.",
		Example:     `{"taskId":"7QK2MD"}`,
	}, func(ctx context.Context, in CancelInput) (CancelResult, error) {
		out := CancelResult{Reason: cmp.Or(in.Reason, "cancelled by "+auth.From(ctx).Name)}
		err := ts.DB.Write(ctx, func(tx *store.Tx) error {
			task, err := changeableTask(ctx, tx, in.TaskID)
			if err != nil {
				return err
			}
			if err := in.check(task); err != nil {
				return err
			}
			wasDismissed := task.Dismissed
			if err := lifecycle.Cancel(tx, task, out.Reason); err != nil {
				return err
			}
			out.TaskID, out.Title, out.Status = task.ID, titleFor(ctx, task), task.Status
			if task.Dismissed && !wasDismissed {
				out.Reason = "dismissed"
			} else if task.Message != out.Reason {
				out.Reason = "it had already ended"
			}
			return nil
		})
		if err != nil {
			return out, err
		}
		if err := awaitStopped(ctx, ts.DB, ts.Bus); err != nil {
			return out, err
		}
		task, err := ts.getTask(ctx, out.TaskID)
		if task.Status == tasks.Completed && out.Status == tasks.Cancelled {
			out.Status, out.Reason = task.Status, "its work had already landed"
		}
		return out, err
	})
}

// stopTimeout is the longest that ending an attempt's processes can take.
const stopTimeout = 20 * time.Second

// awaitStopped waits until the attempts whose leases are revoked now have ended. It ignores any that are revoked later.
func awaitStopped(ctx context.Context, db *store.DB, bus *events.Bus) error {
	var stopping []*taskdb.Lease
	return bus.Await(ctx, "task:", stopTimeout, func() (bool, error) {
		leases, err := store.View(ctx, db, taskdb.Leases)
		first := stopping == nil
		stopping = slices.DeleteFunc(leases, func(l *taskdb.Lease) bool {
			return l.Revoked == "" || !first && !slices.ContainsFunc(stopping, func(was *taskdb.Lease) bool { return was.Account() == l.Account() })
		})
		return len(stopping) == 0, err
	})
}
