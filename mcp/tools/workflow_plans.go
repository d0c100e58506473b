package tools

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/workflows/plan"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// workflowSource is a workflow that has been read.
type workflowSource struct {
	document any
	// file is empty for one that came in the call.
	file string
}

func (k *Kit) readWorkflow(ctx context.Context, file string) (workflowSource, error) {
	path, err := k.path(ctx, "filePath", file)
	if err = cmp.Or(err, k.receiveWorkflows(ctx)); err != nil {
		return workflowSource{}, err
	}
	if !document.HasExtension(file) {
		return workflowSource{}, fault.New(fault.Invalid, "filePath must end in .yaml, .yml or .json")
	}
	read, err := document.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return workflowSource{}, fault.New(fault.NotFound, "there is no file %s; a relative path starts at the project root", file)
	} else if err != nil {
		return workflowSource{}, fault.New(fault.Invalid, "%v", err)
	}
	return workflowSource{read, path}, nil
}

// check plans a workflow for this project.
func (k *Kit) check(ctx context.Context, source workflowSource, parameters map[string]any, runtime string) (*plan.Plan, error) {
	if err := k.Runtimes.Known(cmp.Or(runtime, agents.External)); err != nil {
		return nil, err
	}
	return plan.New(source.document, plan.Request{
		Parameters: parameters, Runtime: runtime, File: source.file, Source: k.relative(source.file),
		Runtimes: append(k.Runtimes.Names(), agents.External),
		HasAgent: func(name string) bool {
			_, err := k.agent(ctx, name)
			return !fault.Is(err, fault.NotFound)
		},
	})
}

// plan checks a workflow, and that the caller may run it.
func (k *Kit) plan(ctx context.Context, source workflowSource, parameters map[string]any, runtime string) (*plan.Plan, lifecycle.Origin, error) {
	plan, err := k.check(ctx, source, parameters, runtime)
	if err != nil {
		return nil, lifecycle.Origin{}, err
	}
	origin, err := k.admitPlan(ctx, plan, source.file != "" && k.Project.InWorkflows(source.file) && len(parameters) == 0)
	return plan, origin, err
}

// PlanSchedule plans a schedule's workflow as it is now, with no more rights than whoever set the schedule had.
func (k *Kit) PlanSchedule(ctx context.Context, s *runs.ScheduleRow) (*plan.Plan, lifecycle.Origin, error) {
	ctx = auth.With(ctx, auth.Schedule(s.Name, s.Granted))
	source, err := k.readWorkflow(ctx, s.Source)
	if err != nil {
		return nil, lifecycle.Origin{}, err
	}
	return k.plan(ctx, source, s.Parameters, "")
}

// admitPlan applies the rules of exec to a plan. What a trusted one runs was chosen by the project's owner, and not by the caller.
func (k *Kit) admitPlan(ctx context.Context, p *plan.Plan, trusted bool) (lifecycle.Origin, error) {
	origin := lifecycle.Origin{Caller: auth.From(ctx).Name, Tree: auth.From(ctx).Tree}
	for _, step := range p.Steps {
		if err := admitMerge(ctx, step.Merge); err != nil {
			return origin, err
		}
	}
	if settings := k.Settings.Get().Orchestrator; trusted {
		ctx = auth.With(ctx, auth.Owner())
	} else {
		// Variables reach the environment of the checks and the set-up in the settings, even where no step has a command.
		origin.Exec = len(p.Variables) > 0 && len(settings.Verify)+len(settings.WorktreeSetup) > 0 ||
			slices.ContainsFunc(p.Steps, func(s plan.PlannedStep) bool { return choosesWhatRuns(s.Options) })
	}
	if err := needExec(ctx, origin.Exec, "a workflow with commands, checks or env that is not a saved one, or is given parameters,"); err != nil {
		return origin, err
	}
	for _, agent := range p.Agents {
		if err := k.admitAgent(ctx, &agent.Options); err != nil {
			return origin, err
		}
	}
	var specs []tasks.Spec
	for _, step := range p.Steps {
		specs = append(specs, step.Spec)
	}
	err := k.Rules.Survey(ctx, &origin, specs...)
	return origin, err
}
