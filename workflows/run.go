// Package workflows has the records that the workflow/* methods return.
//
// A workflow is a JSON or YAML file of steps; docs/workflows.md has its format. workflow/execute
// makes an ordinary task of each step and returns a [Run], which workflow/status follows to its end.
package workflows

import (
	"time"

	"github.com/claudeflow/claude-flow/tasks"
)

// Run is one execution of a workflow.
type Run struct {
	ID          string       `json:"id" jsonschema:"Its id"`
	Name        string       `json:"name" jsonschema:"The workflow's name"`
	Status      tasks.Status `json:"status" jsonschema:"running, completed, failed or cancelled"`
	Error       string       `json:"error,omitempty" jsonschema:"Why it was cut short"`
	Progress    float64      `json:"progress" jsonschema:"The share of its steps that have ended"`
	Usage       tasks.Usage  `json:"usage,omitzero" jsonschema:"Tokens and cost"`
	Tasks       []Step       `json:"tasks,omitempty" jsonschema:"Each step with its taskId and status"`
	CreatedAt   time.Time    `json:"createdAt" jsonschema:"When it started"`
	CompletedAt time.Time    `json:"completedAt,omitzero" jsonschema:"When it ended"`
}

// Step is where one step of a run stands.
type Step struct {
	Step   string       `json:"step"`
	TaskID string       `json:"taskId"`
	Status tasks.Status `json:"status"`
}
