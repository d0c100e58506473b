package tools

import (
	"context"
	"path/filepath"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// WorkflowFile is only loosely typed, since the planner validates the rest.
type WorkflowFile struct {
	Name         string           `json:"name" min:"1" max:"200" jsonschema:"What to call it"`
	Description  string           `json:"description,omitempty" jsonschema:"What it is for"`
	Variables    map[string]any   `json:"variables,omitempty" jsonschema:"Names and defaults, used as ${name}"`
	Agents       []map[string]any `json:"agents,omitempty" jsonschema:"Each has an id, and what agentsSpawn takes"`
	Settings     map[string]any   `json:"settings,omitempty" jsonschema:"maxConcurrency, timeout, retryPolicy, failurePolicy, budget"`
	Tasks        []map[string]any `json:"tasks" min:"1" jsonschema:"Each has id, what tasksCreate takes, depends, assignTo, retries, condition, forEach, output. ${step.text} is an earlier result"`
	Conditions   []map[string]any `json:"conditions,omitempty" jsonschema:"Each has an id and an expression"`
	Dependencies map[string]any   `json:"dependencies,omitempty" jsonschema:"More depends, by step"`
	Execution    map[string]any   `json:"execution,omitempty" jsonschema:"mode, such as sequential"`
}

// WorkflowToSave is the input of workflow/create.
type WorkflowToSave struct {
	WorkflowFile
	SavePath string `json:"savePath,omitempty" jsonschema:"A file to write or replace, in place of the usual"`
}

type savedWorkflow struct {
	Workflow WorkflowFile `json:"workflow" opaque:"true" jsonschema:"What was saved"`
	Path     string       `json:"path" jsonschema:"Where, from the project root"`
	warningList
}

func (ts *WorkflowTools) workflowCreate() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "workflow/create", Title: "Save a workflow", Permission: "workflow.create", Effect: pipeline.Removes,
		Description: "Check and save a workflow. Use it to run one by name or on a schedule.",
		Returns:     "the workflow and its path.",
		Errors:      "invalid; conflict if another has the name; forbidden without exec for commands.",
		Example:     `{"name":"greet","tasks":[{"id":"a","command":"echo hello"}]}`,
	}, func(ctx context.Context, in WorkflowToSave) (savedWorkflow, error) {
		if err := ts.Files.sync(ctx); err != nil {
			return savedWorkflow{}, err
		}
		path, err := ts.savePath(ctx, in)
		if err != nil {
			return savedWorkflow{}, err
		}
		var tree, copied map[string]any // the planner rewrites its copy
		if err := schema.Convert(in.WorkflowFile, &tree); err != nil {
			return savedWorkflow{}, err
		}
		if err := schema.Convert(in.WorkflowFile, &copied); err != nil {
			return savedWorkflow{}, err
		}
		planned, _, err := ts.plan(ctx, workflowSource{document: copied}, nil, "")
		if err != nil {
			return savedWorkflow{}, err
		}
		if err := ts.Files.save(ctx, path, tree, in.SavePath != ""); err != nil {
			return savedWorkflow{}, err
		}
		return savedWorkflow{in.WorkflowFile, ts.Paths.relative(path), newWarnings(planned.Warnings...)}, nil
	})
}

func (ts *WorkflowTools) savePath(ctx context.Context, in WorkflowToSave) (string, error) {
	if in.SavePath == "" {
		existing, err := ts.Project.Workflow(in.Name)
		in.SavePath = existing
		if fault.Is(err, fault.NotFound) {
			in.SavePath = filepath.Join(ts.Project.WorkflowsDir(), project.Slug(in.Name)+".json")
		} else if err != nil {
			return "", err
		}
	}
	path, err := ts.Paths.resolve(ctx, "savePath", in.SavePath)
	if err != nil {
		return "", err
	} else if !document.HasExtension(path) {
		return "", fault.New(fault.Invalid, "savePath must end in .yaml, .yml or .json")
	}
	return path, needExec(ctx, !ts.Project.InWorkflows(path), "a savePath outside .claude-flow/workflows")
}
