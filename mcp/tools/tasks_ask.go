package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// OwnLease says which task an external agent speaks for. The token of a running task says that by itself.
type OwnLease struct {
	LeaseToken string `json:"leaseToken,omitempty" jsonschema:"From tasksClaim, for an external agent"`
}

// AskInput is the input of tasks/ask.
type AskInput struct {
	Question string   `json:"question" min:"1" max:"4000" jsonschema:"What you need to know. It must stand alone"`
	Options  []string `json:"options,omitempty" max:"10" jsonschema:"The answers that you would suggest"`
	OwnLease
}

// Recorded is the result of tasks/ask and tasks/giveUp.
type Recorded struct {
	TaskID string `json:"taskId" jsonschema:"Your task's id"`
	Next   string `json:"next" jsonschema:"What to do now"`
}

func (ts *TaskTools) tasksAsk() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/ask", Title: "Ask a question", Permission: "tasks.progress", Effect: pipeline.Adds, ForAttempts: true, Exempt: true,
		Description: "Ask the user, or the task that delegated yours, for a decision. Use it in place of a guess, and then end your turn. Your work is kept, and you are resumed with the answer.",
		Returns:     "what to do next.",
		Errors:      "conflict unless you are the agent of a running task.",
		Example:     `{"question":"Postgres or SQLite?","options":["Postgres","SQLite"],"leaseToken":"cfl_TOKEN"}`,
	}, func(ctx context.Context, in AskInput) (Recorded, error) {
		id, err := ts.asOwnAgent(ctx, in.OwnLease, func(tx *store.Tx, lease *taskdb.Lease, secrets *secret.Set) error {
			return ts.Rules.RecordQuestion(tx, lease, attempt.MaskQuestion(tasks.Question{Text: in.Question, Options: in.Options}, secrets))
		})
		return Recorded{id, driver.QuestionRecorded}, err
	})
}

// asOwnAgent makes a change under the caller's own lease, and returns the id of its task.
func (ts *TaskTools) asOwnAgent(ctx context.Context, own OwnLease, change func(*store.Tx, *taskdb.Lease, *secret.Set) error) (taskID string, err error) {
	known := ts.Rules.Secrets(ctx)
	return store.Update(ctx, ts.DB, func(tx *store.Tx) (string, error) {
		lease, err := taskdb.LeaseOf(tx, auth.From(ctx).TaskID)
		if auth.From(ctx).TaskID == "" {
			if lease, err = taskdb.LeaseByToken(tx, own.LeaseToken); lease != nil && lease.Holder != taskdb.Client {
				lease = nil
			}
		}
		if err != nil {
			return "", err
		} else if lease == nil {
			return "", fault.New(fault.Conflict, "this is for the agent of a running task, or an external agent with its leaseToken; to give an agent a message, use tasks/tell")
		}
		task, err := taskdb.Get(tx, lease.TaskID)
		if err != nil {
			return "", err
		}
		return task.ID, change(tx, lease, task.WithSecrets(known))
	})
}
