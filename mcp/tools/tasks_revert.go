package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// RevertInput is the input of tasks/revert.
type RevertInput struct {
	TaskRef
	Precondition
	Verify  []string `json:"verify,omitzero" max:"100" jsonschema:"The checks of the revert (default: the project's, or else the task's own)"`
	Message string   `json:"message,omitempty" max:"16000" jsonschema:"Its commit's message, in place of git's usual one"`
}

// RevertResult is its result.
type RevertResult struct {
	Task    tasks.Task  `json:"task" opaque:"true" jsonschema:"The new task, which undoes the other"`
	BuiltOn []LaterTask `json:"builtOn" jsonschema:"The tasks that depend on the other, or have changed its files since. They are left as they are"`
	warningList
}

// LaterTask is a task that may need work that is being reverted.
type LaterTask struct {
	TaskID string       `json:"taskId" jsonschema:"Its id"`
	Name   string       `json:"name" jsonschema:"Its label"`
	Status tasks.Status `json:"status" jsonschema:"Its status"`
	Merged bool         `json:"merged" jsonschema:"Its work has landed"`
}

func (ts *TaskTools) tasksRevert() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/revert", Title: "Undo a task's landed work", Permission: "tasks.merge", Effect: pipeline.Executes, Unlisted: true,
		Description: "Create a task that undoes another's commit, with no agent. It is checked, and lands as the other did. Then use tasksWait.",
		Returns:     "the new task, and the later tasks that built on the other.",
		Errors:      "conflict if the work has not landed, or is reverted already; not_found; forbidden without exec for verify, or if creating the task needed it.",
		Example:     `{"taskId":"7QK2MD"}`,
	}, func(ctx context.Context, in RevertInput) (RevertResult, error) {
		ts.NoticeLandings.run(ctx, in.TaskID)
		seen, err := store.View(ctx, ts.DB, func(tx *store.Tx) (*taskdb.Row, error) { return restartableTask(ctx, tx, in.TaskID) })
		if err == nil {
			err = needExec(ctx, in.Verify != nil, "a revert with verify")
		}
		if err != nil {
			return RevertResult{}, err
		}
		if err := ts.checkStillLanded(ctx, seen); err != nil {
			return RevertResult{}, err
		}
		message := seen.WithSecrets(ts.Rules.Secrets(ctx)).Mask(in.Message)
		var sameFiles []string
		if c := seen.Changes; c != nil && c.Landed != nil {
			sameFiles = ts.Repo.LaterTasks(ctx, checkout.Base{Name: c.Landed.Branch, Remote: seen.Git.Remote}, c.Landed.Commit, c.Files)
		}
		return store.Update(ctx, ts.DB, func(tx *store.Tx) (out RevertResult, err error) {
			original, err := taskdb.Get(tx, seen.ID)
			if err != nil {
				return out, err
			}
			if err := in.check(original); err != nil {
				return out, err
			}
			revert, warnings, err := ts.Rules.Revert(tx, original, in.Verify, message, lifecycle.Origin{Caller: auth.From(ctx).Name, Exec: original.NeedsExec || in.Verify != nil})
			if err != nil {
				return out, err
			}
			later, err := lifecycle.BuiltOn(tx, original, sameFiles)
			if err != nil {
				return out, err
			}
			out.BuiltOn, out.warningList = []LaterTask{}, newWarnings(warnings...)
			for _, task := range later {
				out.BuiltOn = append(out.BuiltOn, LaterTask{task.ID, task.MaskedLabel(), task.Status, task.Changes != nil && task.Changes.Merged})
			}
			out.Task, err = ts.Rules.Describe(tx, revert)
			return out, err
		})
	})
}
