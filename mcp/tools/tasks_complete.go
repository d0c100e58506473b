package tools

import (
	"context"
	"encoding/json"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// CompleteInput is the input of tasks/complete.
type CompleteInput struct {
	TaskRef
	LeaseToken string          `json:"leaseToken" min:"1" jsonschema:"From tasksClaim"`
	Text       string          `json:"text,omitempty" max:"1000000" jsonschema:"Your answer"`
	Data       json.RawMessage `json:"data,omitempty" jsonschema:"An object for later tasks"`
	Error      string          `json:"error,omitempty" max:"2000" jsonschema:"Why you could not do it. This uses up an attempt"`
}

func (ts *TaskTools) tasksComplete() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/complete", Title: "Report a claimed task's result", Permission: "tasks.work", Effect: pipeline.Executes, Fast: true,
		Description: "End your attempt at a task from tasksClaim. Use it on success or failure. The daemon then runs the checks.",
		Returns:     "the task, still running if it has checks.",
		Errors:      "conflict if you lost the lease; not_found.",
		Example:     `{"taskId":"7QK2MD","leaseToken":"cfl_TOKEN","text":"Renamed it in 3 files"}`,
	}, func(ctx context.Context, in CompleteInput) (taskResult, error) {
		output := &tasks.Output{Text: in.Text, Data: in.Data}
		if in.Data == nil {
			output.Data = attempt.AnswerData(in.Text)
		}
		return store.Update(ctx, ts.DB, func(tx *store.Tx) (taskResult, error) {
			row, err := taskdb.Get(tx, in.TaskID)
			if err != nil {
				return taskResult{}, err
			}
			lease, err := lifecycle.ClientLease(tx, row, in.LeaseToken)
			if err == nil {
				err = ts.Rules.ReportResult(tx, row, lease, output, in.Error)
			}
			if err != nil {
				return taskResult{}, err
			}
			task, err := ts.describe(ctx, tx, row.ID)
			return taskResult{task}, err
		})
	})
}
