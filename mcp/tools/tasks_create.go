package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
)

type createResult struct {
	TaskID string `json:"taskId" jsonschema:"The task's id"`
	taskResult
	warningList
}

func (ts *TaskTools) tasksCreate() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/create", Title: "Create a task", Permission: "tasks.create", Effect: pipeline.Executes, Fast: true,
		Description: "Queue work for an agent, or a shell command. Use it to have work done and checked, then tasksWait. From a running task it creates a child.",
		Returns:     "the task, and warnings.",
		Errors:      "invalid for merge with no checks, unless verify is []; forbidden without exec for command, verify, env or allowTestChanges; not_found; unavailable for a missing runtime or a full queue.",
		Example:     `{"type":"implement","description":"Fix the failing test","verify":["go test ./..."]}`,
	}, func(ctx context.Context, in tasks.Spec) (createResult, error) {
		caller := auth.From(ctx)
		origin := lifecycle.Origin{Caller: caller.Name, Exec: choosesWhatRuns(in.Options), ParentID: caller.TaskID, Tree: caller.Worktree}
		if err := authorizeTask(ctx, origin.Exec, new(lands(in.Options))); err != nil {
			return createResult{}, err
		}
		if err := ts.Rules.InspectRepo(ctx, &origin, in); err != nil {
			return createResult{}, err
		}
		out, err := store.Update(ctx, ts.DB, func(tx *store.Tx) (createResult, error) {
			row, warnings, err := ts.Rules.Create(tx, in, origin)
			if err != nil {
				return createResult{}, err
			}
			// A key that is already taken returns another caller's task, which is a read.
			if row.CreatedBy != origin.Caller {
				if err := caller.Require("tasks.status", "the task that has this idempotencyKey"); err != nil {
					return createResult{}, err
				}
			}
			task, err := ts.Rules.Describe(tx, row)
			return createResult{task.ID, taskResult{task}, newWarnings(warnings...)}, err
		})
		if err == nil {
			ts.cache.put(ts.DB, out.Task)
		}
		return out, err
	})
}
