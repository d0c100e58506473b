package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
)

// AssignInput is the input of tasks/assign.
type AssignInput struct {
	TaskRef
	AgentRef
}

// AssignResult is its result.
type AssignResult struct {
	TaskID  string       `json:"taskId" jsonschema:"The task's id"`
	Title   string       `json:"title" jsonschema:"Its title"`
	AgentID string       `json:"agentId" jsonschema:"The agent's id"`
	Status  tasks.Status `json:"status" jsonschema:"The task's status. It starts when the agent is free"`
}

func (ts *TaskTools) tasksAssign() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/assign", Title: "Assign a task", Permission: "tasks.create", Effect: pipeline.Executes, Fast: true,
		Description: "Give a task that is not running to one agent. Use it if no agent can take it, or before a retry.",
		Returns:     "both ids, and the task's status.",
		Errors:      "conflict if the task or the agent cannot; forbidden as tasksRetry is.",
		Example:     `{"taskId":"7QK2MD","agentId":"Research Assistant"}`,
	}, func(ctx context.Context, in AssignInput) (AssignResult, error) {
		return store.Update(ctx, ts.DB, func(tx *store.Tx) (AssignResult, error) {
			task, err := restartableTask(ctx, tx, in.TaskID)
			if err != nil {
				return AssignResult{}, err
			}
			agent, err := roster.Get(tx, in.AgentID)
			if err != nil {
				return AssignResult{}, err
			}
			return AssignResult{task.ID, titleFor(ctx, task), agent.ID, task.Status}, lifecycle.Assign(tx, task, agent)
		})
	})
}
