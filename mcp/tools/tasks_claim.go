package tools

import (
	"cmp"
	"context"
	"time"

	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/verify"
)

// ClaimInput is the input of tasks/claim.
type ClaimInput struct {
	AgentRef
	Wait  schema.Duration `json:"wait,omitempty" jsonschema:"How long to wait for one, at most 45s (default 0)"`
	Lease schema.Duration `json:"lease,omitempty" jsonschema:"How long it stays yours after each report (default 5m)"`
}

// ClaimResult is its result.
type ClaimResult struct {
	Task           *tasks.Task `json:"task,omitempty" opaque:"true" jsonschema:"The task, as tasksStatus shows it. Absent if there is none"`
	Feedback       string      `json:"feedback,omitempty" jsonschema:"What was asked for when it was retried"`
	Fields         []string    `json:"fields,omitempty" jsonschema:"What its workflow needs in your data"`
	LeaseToken     string      `json:"leaseToken,omitempty" jsonschema:"For tasksProgress and tasksComplete"`
	LeaseExpiresAt time.Time   `json:"leaseExpiresAt,omitzero" jsonschema:"When it goes back to the queue, unless you report"`
}

func (ts *TaskTools) tasksClaim() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/claim", Title: "Claim a task", Permission: "tasks.work", Effect: pipeline.Executes,
		Description: "Take an external agent's next task. Use it to work yourself, then tasksProgress and tasksComplete.",
		Returns:     "the task and its lease, if it can take one.",
		Errors:      "invalid if the agent is not external; conflict if it is terminated; not_found.",
		Example:     `{"agentId":"Worker","wait":"1s"}`,
	}, func(ctx context.Context, in ClaimInput) (out ClaimResult, err error) {
		leaseTime := cmp.Or(in.Lease.Std(), 5*time.Minute)
		var workDir string
		err = ts.Bus.Await(ctx, "task:", min(in.Wait.Std(), maxWait), func() (bool, error) {
			out, err = store.Update(ctx, ts.DB, func(tx *store.Tx) (ClaimResult, error) {
				agent, err := roster.Get(tx, in.AgentID)
				if err != nil {
					return ClaimResult{}, err
				}
				workDir = agent.WorkingDirectory
				return ts.claim(tx, agent, leaseTime)
			})
			if out.Task == nil {
				pipeline.Yield(ctx)
			}
			return out.Task != nil, err
		})
		if err == nil && out.Task != nil && len(out.Task.Verify) > 0 {
			_ = verify.OriginalsOf(ts.Paths.Project, out.Task.ID, workDir).Keep() // without a copy, the task's evidence says that none was kept
		}
		return out, err
	})
}

func (ts *TaskTools) claim(tx *store.Tx, agent *roster.Row, leaseTime time.Duration) (ClaimResult, error) {
	token := auth.NewToken("cfl_")
	task, lease, err := ts.Rules.Claim(tx, agent, leaseTime, token)
	if lease == nil || err != nil {
		return ClaimResult{}, err
	}
	if task.Title = task.MaskedLabel(); task.LastChecks != nil { // so that the agent sees what failed last time
		task.Checks = task.LastChecks
	}
	return ClaimResult{&task.Task, task.Feedback, task.Step.Wanted, token, lease.ExpiresAt}, nil
}
