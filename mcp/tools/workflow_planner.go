package tools

import (
	"cmp"
	"context"
	"slices"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/workflows/plan"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// check plans a workflow for this project.
func (ts *WorkflowTools) check(ctx context.Context, source workflowSource, parameters map[string]any, runtime string) (*plan.Plan, error) {
	if err := ts.Runtimes.CheckKnown(cmp.Or(runtime, agents.External)); err != nil {
		return nil, err
	}
	return plan.New(source.document, plan.Request{
		Parameters: parameters, Runtime: runtime, File: source.file, Source: ts.Paths.relative(source.file),
		Runtimes: append(ts.Runtimes.Names(), agents.External),
		HasAgent: func(name string) bool {
			_, err := getAgent(ctx, ts.DB, name)
			return !fault.Is(err, fault.NotFound)
		},
	})
}

// plan checks a workflow, and that the caller may run it.
func (ts *WorkflowTools) plan(ctx context.Context, source workflowSource, parameters map[string]any, runtime string) (*plan.Plan, lifecycle.Origin, error) {
	planned, err := ts.check(ctx, source, parameters, runtime)
	if err != nil {
		return nil, lifecycle.Origin{}, err
	}
	trusted := source.file != "" && ts.Project.InWorkflows(source.file) && len(parameters) == 0
	var distrust error
	if trusted && !auth.From(ctx).Can(auth.Exec) {
		distrust = ts.Files.Trust.Check(source.file, "its commands")
	}
	origin, err := ts.authorize(ctx, planned, trusted && distrust == nil)
	if distrust != nil && origin.Exec {
		err = distrust
	}
	return planned, origin, err
}

// PlanSchedule plans a schedule's workflow as it is now, with no more rights than whoever set the schedule had.
func (ts *WorkflowTools) PlanSchedule(ctx context.Context, s *runs.ScheduleRow) (*plan.Plan, lifecycle.Origin, error) {
	if err := s.Grant.Check(ts.Settings.Get().MCP.Auth, ts.Project, ts.DB.Now()); err != nil {
		return nil, lifecycle.Origin{}, fault.New(fault.Forbidden, "%v; set the schedule again, or remove it", err)
	}
	ctx = auth.With(ctx, auth.Schedule(s.Name, s.Granted))
	source, err := ts.Files.readVersion(ctx, s.Source, true)
	if err != nil {
		return nil, lifecycle.Origin{}, err
	}
	return ts.plan(ctx, source, s.Parameters, "")
}

// authorize checks that the caller may run a plan. A trusted plan needs no exec, since the project's owner chose what it runs.
func (ts *WorkflowTools) authorize(ctx context.Context, planned *plan.Plan, trusted bool) (lifecycle.Origin, error) {
	origin := lifecycle.Origin{Caller: auth.From(ctx).Name, Tree: auth.From(ctx).Worktree, Workflow: true}
	var specs []tasks.Spec
	for _, step := range planned.Steps {
		if err := authorizeMerge(ctx, new(lands(step.Options))); err != nil {
			return origin, err
		}
		specs = append(specs, step.Spec)
	}
	if settings := ts.Settings.Get().Orchestrator; trusted {
		ctx = auth.With(ctx, auth.Owner())
	} else {
		// Variables reach the environment of the checks and the set-up in the settings, even where no step has a command.
		origin.Exec = len(planned.Variables) > 0 && len(settings.Verify)+len(settings.WorktreeSetup) > 0 ||
			slices.ContainsFunc(planned.Steps, func(s plan.PlannedStep) bool { return choosesWhatRuns(s.Options) })
	}
	if err := needExec(ctx, origin.Exec, "a workflow with commands, checks or env that is not a saved one, or is given parameters,"); err != nil {
		return origin, err
	}
	for _, agent := range planned.Agents {
		if err := ts.Paths.authorizeAgent(ctx, &agent.Options); err != nil {
			return origin, err
		}
	}
	err := ts.Rules.InspectRepo(ctx, &origin, specs...)
	return origin, err
}
