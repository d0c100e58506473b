package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/workflows"
	"github.com/claudeflow/claude-flow/workflows/plan"
)

// RunRequest is the input of workflow/execute.
type RunRequest struct {
	Name           string         `json:"name,omitempty" jsonschema:"One saved in .claude-flow/workflows"`
	FilePath       string         `json:"filePath,omitempty" jsonschema:"A JSON or YAML file in the project"`
	Workflow       map[string]any `json:"workflow,omitzero" jsonschema:"One as workflowCreate takes it"`
	Parameters     map[string]any `json:"parameters,omitempty" jsonschema:"Values for its variables"`
	Runtime        string         `json:"runtime,omitempty" jsonschema:"The runtime for all of its agents"`
	DryRun         bool           `json:"dryRun,omitempty" jsonschema:"Only check it, and return its plan"`
	IdempotencyKey string         `json:"idempotencyKey,omitempty" max:"200" jsonschema:"The same key returns the first run"`
}

type executeResult struct {
	RunID string         `json:"runId,omitempty" jsonschema:"The run's id"`
	Run   *workflows.Run `json:"run,omitempty" opaque:"true" jsonschema:"The run, as workflowStatus shows it"`
	Plan  *Outline       `json:"plan,omitempty" opaque:"true" jsonschema:"With dryRun, its steps in order"`
	warningList
}

// Outline is a plan as a dry run shows it.
type Outline struct {
	Name  string        `json:"name"`
	Steps []OutlineStep `json:"steps"`
	// Variables has the value that each would have.
	Variables map[string]json.RawMessage `json:"variables,omitempty"`
}

// OutlineStep is a step of an Outline.
type OutlineStep struct {
	Step        string   `json:"step"`
	Depends     []string `json:"depends,omitempty"`
	Command     string   `json:"command,omitempty"`
	Description string   `json:"description,omitempty"`
	Agent       string   `json:"agent,omitempty"`
	Runtime     string   `json:"runtime,omitempty"`
	Review      string   `json:"review,omitempty"`
	Condition   string   `json:"condition,omitempty"`
	ForEach     string   `json:"forEach,omitempty"`
}

const maxWarnings = 120

func (ts *WorkflowTools) workflowExecute() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "workflow/execute", Title: "Run a workflow", Permission: "workflow.execute", Effect: pipeline.Executes,
		Description: "Start a workflow's steps as tasks. Use it with one of name, filePath and workflow, then workflowStatus.",
		Returns:     "the run, with a task for each step.",
		Errors:      "invalid; not_found; forbidden without exec for commands, unless saved and given no parameters.",
		Example:     `{"workflow":{"name":"w","tasks":[{"id":"a","command":"date"},{"id":"b","depends":["a"],"name":"Explain it"}]}}`,
	}, func(ctx context.Context, in RunRequest) (executeResult, error) {
		source, err := ts.loadWorkflow(ctx, in)
		if err != nil {
			return executeResult{}, err
		}
		planned, origin, err := ts.plan(ctx, source, in.Parameters, in.Runtime)
		if err != nil {
			return executeResult{}, err
		}
		if in.DryRun {
			warnings, err := ts.dryRun(ctx, planned, origin)
			return executeResult{Plan: ts.outline(ctx, planned), warningList: newWarnings(warnings...)}, err
		}
		return store.Update(ctx, ts.DB, func(tx *store.Tx) (executeResult, error) {
			row, warnings, err := ts.Rules.Execute(tx, planned, in.IdempotencyKey, origin)
			if err != nil {
				return executeResult{}, err
			}
			run, err := row.Describe(tx)
			return executeResult{RunID: run.ID, Run: &run, warningList: newWarnings(pageOf(warnings, 0, maxWarnings)...)}, err
		})
	})
}

func (ts *WorkflowTools) loadWorkflow(ctx context.Context, in RunRequest) (source workflowSource, err error) {
	switch {
	case store.BoolToInt(in.Name != "")+store.BoolToInt(in.FilePath != "")+store.BoolToInt(in.Workflow != nil) != 1:
		return source, fault.New(fault.Invalid, "give exactly one of name, filePath and workflow")
	case in.Workflow != nil:
		return workflowSource{document: in.Workflow}, nil
	case in.Name != "":
		if err := ts.Files.sync(ctx); err != nil {
			return source, err
		}
		if in.FilePath, err = ts.Project.Workflow(in.Name); err != nil {
			return source, err
		}
	}
	return ts.Files.read(ctx, in.FilePath)
}

var errDryRun = errors.New("a dry run is rolled back")

// dryRun starts a run and rolls it back, to find every problem that a real start would. What is merely unavailable now is a warning.
func (ts *WorkflowTools) dryRun(ctx context.Context, planned *plan.Plan, origin lifecycle.Origin) (warnings []string, err error) {
	err = ts.DB.Write(ctx, func(tx *store.Tx) (err error) {
		_, warnings, err = ts.Rules.Execute(tx, planned, "", origin)
		if err != nil {
			return err
		}
		return errDryRun
	})
	switch {
	case errors.Is(err, errDryRun):
		return pageOf(warnings, 0, maxWarnings), nil
	case fault.Is(err, fault.Unavailable):
		return append(planned.Warnings, "it could not start now: "+err.Error()), nil
	}
	return nil, err
}

func (ts *WorkflowTools) outline(ctx context.Context, planned *plan.Plan) *Outline {
	o := &Outline{Name: planned.Name, Variables: planned.Variables}
	for _, s := range planned.Steps {
		step := OutlineStep{Step: s.ID, Depends: s.Depends, Command: text.Head(s.Command, briefText), Review: s.Review, Condition: s.Condition, ForEach: s.ForEach}
		if s.Command == "" {
			step.Description, step.Agent, step.Runtime = text.Head(s.Description, briefText), s.AssignToAgent, s.Runtime
			if own := planned.Agents[s.AssignToAgent]; own != nil {
				step.Runtime = own.Runtime
			} else if agent, err := getAgent(ctx, ts.DB, s.AssignToAgent); s.AssignToAgent != "" && err == nil {
				step.Runtime = agent.Runtime
			}
			step.Runtime = cmp.Or(step.Runtime, ts.DefaultRuntime(ctx))
		}
		o.Steps = append(o.Steps, step)
	}
	return o
}
