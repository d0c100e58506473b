package tools

import (
	"cmp"
	"context"
	"time"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// ProgressInput is the input of tasks/progress.
type ProgressInput struct {
	TaskRef
	LeaseToken string   `json:"leaseToken,omitempty" jsonschema:"From tasksClaim, for an external agent"`
	Progress   *float64 `json:"progress,omitempty" min:"0" max:"1" jsonschema:"How much is done"`
	Message    string   `json:"message,omitempty" max:"1000" jsonschema:"What you are doing"`
}

type progressResult struct {
	taskResult
	LeaseExpiresAt time.Time `json:"leaseExpiresAt,omitzero" jsonschema:"When a claimed task's lease now ends"`
}

func (ts *TaskTools) tasksProgress() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/progress", Title: "Report progress", Permission: "tasks.progress", Effect: pipeline.Adds, Fast: true,
		Description: "Say how your own task is going. Use it in long work, to renew a lease and prevent a stall.",
		Returns:     "the task.",
		Errors:      "conflict if you lost the lease, so stop work; not_found.",
		Example:     `{"taskId":"7QK2MD","leaseToken":"cfl_TOKEN","progress":0.5,"message":"running the tests"}`,
	}, func(ctx context.Context, in ProgressInput) (progressResult, error) {
		return store.Update(ctx, ts.DB, func(tx *store.Tx) (out progressResult, err error) {
			task, err := readableTask(ctx, tx, in.TaskID)
			if err != nil {
				return out, err
			}
			if auth.From(ctx).TaskID != task.ID {
				lease, err := lifecycle.ClientLease(tx, task, in.LeaseToken)
				if err == nil {
					err = lifecycle.Renew(tx, task, lease)
				}
				if err != nil {
					return out, err
				}
				out.LeaseExpiresAt, task.Dialogue.Heard = lease.ExpiresAt, len(task.Messages) // they are in the task that is returned
			} else if task.Status != tasks.Running {
				return out, fault.New(fault.Conflict, "%s is %s", task.ID, task.Status)
			}
			task.Progress = *cmp.Or(in.Progress, &task.Progress)
			task.Message = cmp.Or(in.Message, task.Message)
			task.ActiveAt = tx.Now
			out.Task = task.Task
			out.Task.Title = task.MaskedLabel()
			return out, taskdb.Save(tx, task, "task:progress")
		})
	})
}
