package tools

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"reflect"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// WorkflowFile is only loosely typed, since the planner checks it with all else.
type WorkflowFile struct {
	Name         string           `json:"name" min:"1" max:"200" jsonschema:"What to call it"`
	Description  string           `json:"description,omitempty" jsonschema:"What it is for"`
	Variables    map[string]any   `json:"variables,omitempty" jsonschema:"Names and defaults, used as ${name}"`
	Agents       []map[string]any `json:"agents,omitempty" jsonschema:"Each has an id, and what agentsSpawn takes"`
	Settings     map[string]any   `json:"settings,omitempty" jsonschema:"maxConcurrency, timeout, retryPolicy, failurePolicy, budget"`
	Tasks        []map[string]any `json:"tasks" min:"1" jsonschema:"Each has an id, what tasksCreate takes, and depends, assignTo, retries, condition, forEach, output. ${step.text} is an earlier result"`
	Conditions   []map[string]any `json:"conditions,omitempty" jsonschema:"Each has an id and an expression"`
	Dependencies map[string]any   `json:"dependencies,omitempty" jsonschema:"More depends, by step"`
	Execution    map[string]any   `json:"execution,omitempty" jsonschema:"mode, such as sequential"`
}

// WorkflowToSave is the input of workflow/create.
type WorkflowToSave struct {
	WorkflowFile
	SavePath string `json:"savePath,omitempty" jsonschema:"A file to write or replace (default: in .claude-flow/workflows)"`
}

type savedWorkflow struct {
	Workflow WorkflowFile `json:"workflow" opaque:"true" jsonschema:"What was saved"`
	Path     string       `json:"path" jsonschema:"Where, from the project root"`
	warned
}

func (k *Kit) workflowCreate() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "workflow/create", Title: "Save a workflow", Permission: "workflow.create", Effect: pipeline.Removes,
		Description: "Check a workflow and save it, without running it. Use it to run one by name or on a schedule.",
		Returns:     "the workflow and its path.",
		Errors:      "invalid; conflict if another has the name; forbidden without exec for commands.",
		Example:     `{"name":"greet","tasks":[{"id":"a","command":"echo hello"}]}`,
	}, func(ctx context.Context, in WorkflowToSave) (savedWorkflow, error) {
		if err := k.receiveWorkflows(ctx); err != nil {
			return savedWorkflow{}, err
		}
		path, err := k.savePath(ctx, in)
		if err != nil {
			return savedWorkflow{}, err
		}
		var tree, copied map[string]any // the planner rewrites the one that it gets
		if err := cmp.Or(schema.Convert(in.WorkflowFile, &tree), schema.Convert(in.WorkflowFile, &copied)); err != nil {
			return savedWorkflow{}, err
		}
		plan, _, err := k.plan(ctx, workflowSource{document: copied}, nil, "")
		if err != nil {
			return savedWorkflow{}, err
		}
		k.saving.Lock()
		defer k.saving.Unlock()
		if err := k.checkReplaceable(path, tree, in.SavePath != ""); err != nil {
			return savedWorkflow{}, err
		}
		if err := document.Write(path, tree); err != nil {
			return savedWorkflow{}, fault.New(fault.Invalid, "cannot save it: %v", err)
		}
		return savedWorkflow{in.WorkflowFile, k.relative(path), warn(plan.Warnings...)}, k.shareWorkflow(ctx, path, tree)
	})
}

// checkReplaceable lets a file be replaced only if it is a workflow, and the caller named it or it is the same.
func (k *Kit) checkReplaceable(path string, tree map[string]any, named bool) error {
	was, err := document.Read(path)
	old, _ := was.(map[string]any)
	switch twin, _ := k.Project.Workflow(project.WorkflowName(path)); {
	case errors.Is(err, fs.ErrNotExist) && (twin == "" || !k.Project.InWorkflows(path)), reflect.DeepEqual(old, tree):
		return nil
	case errors.Is(err, fs.ErrNotExist):
		path = twin
	case !k.Project.InWorkflows(path) && old["tasks"] == nil:
		return fault.New(fault.Conflict, "%s is not a workflow, so it is not replaced", k.relative(path))
	case named:
		return nil
	}
	return fault.New(fault.Conflict, "%s is another workflow of that name; to replace it, give that as savePath", k.relative(path))
}

func (k *Kit) savePath(ctx context.Context, in WorkflowToSave) (string, error) {
	if in.SavePath == "" {
		existing, err := k.Project.Workflow(in.Name)
		if in.SavePath = existing; fault.Is(err, fault.NotFound) {
			in.SavePath = filepath.Join(k.Project.Workflows(), project.Slug(in.Name)+".json")
		} else if err != nil {
			return "", err
		}
	}
	path, err := k.path(ctx, "savePath", in.SavePath)
	if err != nil {
		return "", err
	} else if !document.HasExtension(path) {
		return "", fault.New(fault.Invalid, "savePath must end in .yaml, .yml or .json")
	}
	return path, needExec(ctx, !k.Project.InWorkflows(path), "a savePath outside .claude-flow/workflows")
}
