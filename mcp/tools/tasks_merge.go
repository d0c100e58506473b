package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// MergeInput is the input of tasks/merge.
type MergeInput struct {
	TaskRef
	Precondition
	PR      *bool  `json:"pr,omitempty" jsonschema:"Land it by a pull request"`
	Message string `json:"message,omitempty" max:"16000" jsonschema:"Replaces its commit's message"`
}

func (ts *TaskTools) tasksMerge() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/merge", Title: "Merge a task's work", Permission: "tasks.merge", Effect: pipeline.Executes,
		Description: "Land a task's work on its base, if its checks pass there. Use it after review, then tasksWait.",
		Returns:     "the task, running until it lands.",
		Errors:      "conflict if it is unfinished or empty; forbidden as tasksRetry is.",
		Example:     `{"taskId":"7QK2MD"}`,
	}, func(ctx context.Context, in MergeInput) (taskResult, error) {
		ts.NoticeLandings.run(ctx, in.TaskID)
		if in.PR != nil && *in.PR {
			if err := ts.Rules.CheckForge(ctx); err != nil {
				return taskResult{}, err
			}
		}
		seen, err := store.View(ctx, ts.DB, func(tx *store.Tx) (*taskdb.Row, error) { return restartableTask(ctx, tx, in.TaskID) })
		if err == nil {
			err = ts.checkStillLanded(ctx, seen)
		}
		if err != nil {
			return taskResult{}, err
		}
		if in.Message != "" {
			in.Message = seen.WithSecrets(ts.Rules.Secrets(ctx)).Mask(in.Message)
		}
		return ts.restart(ctx, seen.ID, func(tx *store.Tx, task *taskdb.Row) error {
			if err := in.check(task); err != nil {
				return err
			}
			if err := lifecycle.SetMessage(task, in.Message); err != nil {
				return err
			}
			return ts.Rules.QueueMerge(tx, task, in.PR)
		})
	})
}

// checkStillLanded refuses merged work whose commit has been taken off a local base since. A remote's may not have been fetched here.
func (ts *TaskTools) checkStillLanded(ctx context.Context, task *taskdb.Row) error {
	if task.Changes == nil || task.Changes.Landed == nil || task.Git.Remote != "" || task.ParentID != "" {
		return nil
	}
	if landed := task.Changes.Landed; !ts.Repo.BaseHas(ctx, checkout.Base{Name: landed.Branch}, landed.Commit) {
		return fault.New(fault.Conflict, "%s landed as the commit %.12s, which %s no longer has; if you dropped it and want it back, run: git cherry-pick %.12[2]s", task.Named(), landed.Commit, landed.Branch)
	}
	return nil
}
