package tools

import (
	"cmp"
	"context"
	"slices"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/workflows/plan"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// Planner turns workflow files into plans, for the workflow tools and for schedules.
type Planner struct {
	DB       *store.DB
	Project  project.Project
	Settings *config.Live
	Runtimes *runtimes.Set
	Rules    *lifecycle.Rules
	Paths    Paths
	Files    *WorkflowFiles
}

// check plans a workflow for this project.
func (p *Planner) check(ctx context.Context, source workflowSource, parameters map[string]any, runtime string) (*plan.Plan, error) {
	if err := p.Runtimes.CheckKnown(cmp.Or(runtime, agents.External)); err != nil {
		return nil, err
	}
	return plan.New(source.document, plan.Request{
		Parameters: parameters, Runtime: runtime, File: source.file, Source: p.Paths.relative(source.file),
		Runtimes: append(p.Runtimes.Names(), agents.External),
		HasAgent: func(name string) bool {
			_, err := getAgent(ctx, p.DB, name)
			return !fault.Is(err, fault.NotFound)
		},
	})
}

// plan checks a workflow, and that the caller may run it.
func (p *Planner) plan(ctx context.Context, source workflowSource, parameters map[string]any, runtime string) (*plan.Plan, lifecycle.Origin, error) {
	planned, err := p.check(ctx, source, parameters, runtime)
	if err != nil {
		return nil, lifecycle.Origin{}, err
	}
	origin, err := p.authorize(ctx, planned, source.file != "" && p.Project.InWorkflows(source.file) && len(parameters) == 0)
	return planned, origin, err
}

// PlanSchedule plans a schedule's workflow as it is now, with no more rights than whoever set the schedule had.
func (p *Planner) PlanSchedule(ctx context.Context, s *runs.ScheduleRow) (*plan.Plan, lifecycle.Origin, error) {
	ctx = auth.With(ctx, auth.Schedule(s.Name, s.Granted))
	source, err := p.Files.read(ctx, s.Source)
	if err != nil {
		return nil, lifecycle.Origin{}, err
	}
	return p.plan(ctx, source, s.Parameters, "")
}

// authorize checks that the caller may run a plan. A trusted plan needs no exec, since the project's owner chose what it runs.
func (p *Planner) authorize(ctx context.Context, planned *plan.Plan, trusted bool) (lifecycle.Origin, error) {
	origin := lifecycle.Origin{Caller: auth.From(ctx).Name, Tree: auth.From(ctx).Worktree}
	for _, step := range planned.Steps {
		if err := authorizeMerge(ctx, step.Merge); err != nil {
			return origin, err
		}
	}
	if settings := p.Settings.Get().Orchestrator; trusted {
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
		if err := p.Paths.authorizeAgent(ctx, &agent.Options); err != nil {
			return origin, err
		}
	}
	var specs []tasks.Spec
	for _, step := range planned.Steps {
		specs = append(specs, step.Spec)
	}
	err := p.Rules.InspectRepo(ctx, &origin, specs...)
	return origin, err
}
