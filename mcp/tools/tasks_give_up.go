package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// GiveUpInput is the input of tasks/giveUp.
type GiveUpInput struct {
	Reason string `json:"reason" min:"1" max:"2000" jsonschema:"Why it cannot be done, and what would have to change"`
	OwnLease
}

func (ts *TaskTools) tasksGiveUp() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/giveUp", Title: "Give up", Permission: "tasks.progress", Effect: pipeline.Adds, ForAttempts: true, Exempt: true,
		Description: "Say that your task cannot be done as it is stated. Use it in place of a weakened test or a pretended fix, and then end your turn. The task fails, and is not tried again unless the user says so.",
		Returns:     "what to do next.",
		Errors:      "conflict unless you are the agent of a running task.",
		Example:     `{"reason":"The test demands both orders at once","leaseToken":"cfl_TOKEN"}`,
	}, func(ctx context.Context, in GiveUpInput) (Recorded, error) {
		id, err := ts.asOwnAgent(ctx, in.OwnLease, func(tx *store.Tx, lease *taskdb.Lease, secrets *secret.Set) error {
			return ts.Rules.GiveUp(tx, lease, secrets.Mask(in.Reason))
		})
		return Recorded{id, "Your reason is recorded, and your work is kept. End your turn now."}, err
	})
}
