package tools

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/call"
	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/lifecycle"
	"github.com/claudeflow/claude-flow/internal/runtimes"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/workflows"
)

type executeInput struct {
	Name           string         `json:"name,omitempty" jsonschema:"A workflow saved in .claude-flow/workflows"`
	FilePath       string         `json:"filePath,omitempty" jsonschema:"A JSON or YAML file, from the project root"`
	Workflow       map[string]any `json:"workflow,omitempty" jsonschema:"The workflow itself: name, variables, agents, and tasks that each have an id, depends, and a command or description"`
	Parameters     map[string]any `json:"parameters,omitempty" jsonschema:"Values for its variables"`
	Runtime        string         `json:"runtime,omitempty" jsonschema:"The runtime for all of its agents"`
	IdempotencyKey string         `json:"idempotencyKey,omitempty" max:"200" jsonschema:"Repeating a call with the same key returns the first run"`
}

type executed struct {
	RunID string `json:"runId" jsonschema:"The run's id"`
	runResult
	warned
}

func (k *Kit) workflowExecute() *call.Tool {
	return call.Define(call.Tool{
		Name: "workflow/execute", Title: "Run a workflow", Permission: "workflow.execute", Effect: call.Executes,
		Description: "Start the steps of a workflow as tasks. Use it for several steps that pass results on. Give one of name, filePath and workflow. It returns at once; follow it with workflowStatus.",
		Returns:     "the run, with a task for each step.",
		Errors:      "invalid, with every problem in the workflow; not_found; forbidden without exec if it has commands, unless it is saved and gets no parameters.",
		Example:     `{"workflow":{"name":"hello","tasks":[{"id":"a","command":"date"},{"id":"b","depends":["a"],"env":{"A":"${a.text}"},"command":"echo \"$A\""}]}}`,
	}, func(ctx context.Context, in executeInput) (executed, error) {
		source, saved, err := k.loadWorkflow(ctx, in)
		if err != nil {
			return executed{}, err
		}
		if err := k.Rules.Runtimes.Known(cmp.Or(in.Runtime, runtimes.External)); err != nil {
			return executed{}, err
		}
		plan, err := workflows.NewPlan(source, in.Parameters, in.Runtime)
		if err != nil {
			return executed{}, err
		}
		origin, err := k.admitPlan(ctx, plan, saved && len(in.Parameters) == 0)
		if err != nil {
			return executed{}, err
		}
		return store.Update(ctx, k.DB, func(tx *store.Tx) (executed, error) {
			row, warnings, err := k.Rules.Execute(tx, plan, in.IdempotencyKey, origin)
			if err != nil {
				return executed{}, err
			}
			run, err := row.Describe(tx)
			return executed{run.ID, runResult{run}, warn(warnings[:min(len(warnings), 20)]...)}, err
		})
	})
}

// loadWorkflow also reports whether the workflow is one of the project's saved ones.
func (k *Kit) loadWorkflow(ctx context.Context, in executeInput) (source any, saved bool, err error) {
	if store.Flag(in.Name != "")+store.Flag(in.FilePath != "")+store.Flag(in.Workflow != nil) != 1 {
		return nil, false, fault.New(fault.Invalid, "give exactly one of name, filePath and workflow")
	}
	if in.Workflow != nil {
		return in.Workflow, false, nil
	}
	if in.Name != "" {
		if in.FilePath, err = k.Project.Workflow(in.Name); err != nil {
			return nil, false, err
		}
	}
	path, err := k.path(ctx, "filePath", in.FilePath)
	if err != nil {
		return nil, false, err
	}
	if !document.IsNamedAsOne(in.FilePath) {
		return nil, false, fault.New(fault.Invalid, "filePath must end in .yaml, .yml or .json")
	}
	if source, err = document.Read(path); errors.Is(err, fs.ErrNotExist) {
		return nil, false, fault.New(fault.NotFound, "there is no file %s; a relative path starts at the project root", in.FilePath)
	} else if err != nil {
		return nil, false, fault.New(fault.Invalid, "%v", err)
	}
	return source, k.Project.Saved(path), nil
}

// admitPlan applies the rules of exec to a plan. What a trusted one runs was chosen by the project's owner, and not by the caller.
func (k *Kit) admitPlan(ctx context.Context, plan *workflows.Plan, trusted bool) (lifecycle.Origin, error) {
	origin := lifecycle.Origin{Caller: auth.From(ctx).Name}
	if trusted {
		ctx = auth.With(ctx, auth.Owner())
	} else {
		// Variables reach the environment of the checks in the settings, even where no step has a command.
		origin.Exec = len(plan.Variables) > 0 && len(k.Settings.Get().Orchestrator.Verify) > 0 ||
			slices.ContainsFunc(plan.Steps, func(s workflows.PlannedStep) bool { return choosesWhatRuns(s.Options) })
	}
	if err := needExec(ctx, origin.Exec, "a workflow with commands, checks or env that is not a saved one, or is given parameters,"); err != nil {
		return origin, err
	}
	for _, agent := range plan.Agents {
		if err := k.admitAgent(ctx, &agent.Options); err != nil {
			return origin, err
		}
	}
	var specs []tasks.Spec
	for _, step := range plan.Steps {
		if err := admitMerge(ctx, step.Merge); err != nil {
			return origin, err
		}
		specs = append(specs, step.Spec)
	}
	err := k.Rules.Survey(ctx, &origin, specs...)
	return origin, err
}
