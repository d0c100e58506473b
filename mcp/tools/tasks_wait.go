package tools

import (
	"context"
	"fmt"
	"time"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// maxWait keeps a call within the timeout of MCP clients.
const maxWait = 45 * time.Second

type waitInput struct {
	TaskRef
	Timeout *schema.Duration `json:"timeout,omitempty" jsonschema:"How long to wait, at most 45s (default 30s)"`
}

type waitResult struct {
	taskResult
	Done bool `json:"done" jsonschema:"The task has ended. If false, call again, unless it is held"`
}

func (ts *TaskTools) tasksWait() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/wait", Title: "Wait for a task", Permission: "tasks.status", Effect: pipeline.Reads,
		Description: "Wait until a task ends, is held, or the time is up. Use it in place of polling.",
		Returns:     "the task, and done, also for a failure. If task.held is set, stop waiting: answer its question, or tell the user.",
		Errors:      "not_found.",
		Example:     `{"taskId":"7QK2MD","timeout":"1s"}`,
	}, func(ctx context.Context, in waitInput) (out waitResult, err error) {
		if out.Task, err = ts.getTask(ctx, in.TaskID); err != nil {
			return out, err
		}
		limit := 30 * time.Second
		if in.Timeout != nil {
			limit = min(in.Timeout.Std(), maxWait)
		}
		id, wasHeld := out.Task.ID, out.Task.Held != nil // a caller that goes on waiting for held work must not be answered at once
		watched, isParent := id, auth.From(ctx).TaskID != ""
		if isParent { // which is to answer the question of this child, or of one that it depends on
			watched = "task:"
		}
		err = ts.Bus.Await(ctx, watched, limit, func() (bool, error) {
			if out.Task, err = ts.getTask(ctx, id); err != nil {
				return false, err
			}
			out.Done = out.Task.Status.Ended()
			if !out.Done {
				pipeline.Yield(ctx)
				pipeline.Progress(ctx, fmt.Sprintf("%s, after starting %d of %d attempts", out.Task.Status, len(out.Task.Attempts), out.Task.MaxAttempts))
			}
			return out.Done || out.Task.Held != nil && (!wasHeld || isParent && out.Task.Held.ApprovalID == ""), nil
		})
		return out, err
	})
}
