package tools

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

type scheduled struct {
	Schedule *runs.Schedule `json:"schedule,omitempty" jsonschema:"The schedule with its next times, unless it was removed"`
	warned
}

func (ts *WorkflowTools) workflowSchedule() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "workflow/schedule", Title: "Schedule a workflow", Permission: "workflow.create", Effect: pipeline.Executes,
		Description: "Run a saved workflow at set times, in place of any schedule that it has. Use it for nightly jobs.",
		Returns:     "the schedule with its next times.",
		Errors:      "invalid; not_found; forbidden as workflowExecute would be.",
		Example:     `{"name":"greet","cron":"30 2 * * *","timezone":"Europe/Berlin"}`,
	}, func(ctx context.Context, in runs.Timing) (scheduled, error) {
		caller := auth.From(ctx)
		if err := caller.Need("workflow.execute", "workflow/schedule"); err != nil {
			return scheduled{}, err
		}
		if strings.TrimSpace(in.Cron) == "" {
			return scheduled{warned: warn()}, ts.DB.Write(ctx, func(tx *store.Tx) error { return unschedule(tx, in.Name) })
		}
		if err := ts.Files.sync(ctx); err != nil {
			return scheduled{}, err
		}
		file, err := ts.Project.Workflow(in.Name)
		if err != nil {
			return scheduled{}, err
		}
		source, err := ts.Files.read(ctx, file)
		if err != nil {
			return scheduled{}, err
		}
		plan, origin, err := ts.Planner.plan(ctx, source, in.Parameters, "")
		if err != nil {
			return scheduled{}, err
		}
		in.Name = project.WorkflowName(file)
		schedule, err := runs.NewSchedule(in, plan.Source, ts.DB.Now())
		if err != nil {
			return scheduled{}, err
		}
		schedule.Granted = slices.DeleteFunc([]string{auth.Exec, "tasks.merge"}, func(p string) bool { return !caller.Can(p) })
		warnings, err := ts.rehearse(ctx, plan, origin)
		if err != nil {
			return scheduled{}, err
		}
		return scheduled{schedule.Describe(), warn(warnings...)}, ts.DB.Write(ctx, func(tx *store.Tx) error {
			return cmp.Or(schedule.Save(tx), schedule.Announce(tx, "workflow:scheduled", ""))
		})
	})
}

// unschedule goes by the name alone, since the file may be gone.
func unschedule(tx *store.Tx, name string) error {
	schedules, err := runs.Schedules(tx)
	i := slices.IndexFunc(schedules, func(s *runs.ScheduleRow) bool {
		return project.Slug(s.Name) == project.Slug(project.WorkflowName(name))
	})
	if exact := slices.IndexFunc(schedules, func(s *runs.ScheduleRow) bool { return s.Name == name }); exact >= 0 {
		i = exact
	} else if i < 0 {
		return cmp.Or(err, fault.New(fault.NotFound, "no workflow %q has a schedule", name))
	}
	return cmp.Or(schedules[i].Remove(tx), schedules[i].Announce(tx, "workflow:scheduled", ""))
}
