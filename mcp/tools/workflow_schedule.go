package tools

import (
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

type scheduleResult struct {
	Schedule *runs.Schedule `json:"schedule,omitempty" jsonschema:"The schedule with its next times, unless it was removed"`
	warningList
}

func (ts *WorkflowTools) workflowSchedule() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "workflow/schedule", Title: "Schedule a workflow", Permission: "workflow.create", Effect: pipeline.Executes,
		Description: "Set or replace a saved workflow's schedule. Use it for nightly jobs.",
		Returns:     "the schedule with its next times.",
		Errors:      "invalid; not_found; forbidden as workflowExecute would be.",
		Example:     `{"name":"greet","cron":"30 2 * * *","timezone":"Europe/Berlin"}`,
	}, func(ctx context.Context, in runs.ScheduleSpec) (scheduleResult, error) {
		caller := auth.From(ctx)
		if err := caller.Require("workflow.execute", "workflow/schedule"); err != nil {
			return scheduleResult{}, err
		}
		if strings.TrimSpace(in.Cron) == "" {
			return scheduleResult{warningList: newWarnings()}, ts.DB.Write(ctx, func(tx *store.Tx) error { return unschedule(tx, in.Name) })
		}
		if err := ts.Files.sync(ctx); err != nil {
			return scheduleResult{}, err
		}
		file, err := ts.Project.Workflow(in.Name)
		if err != nil {
			return scheduleResult{}, err
		}
		source, err := ts.Files.readVersion(ctx, file, true)
		if err != nil {
			return scheduleResult{}, err
		}
		planned, origin, err := ts.plan(ctx, source, in.Parameters, "")
		if err != nil {
			return scheduleResult{}, err
		}
		in.Name = project.WorkflowName(file)
		schedule, err := runs.NewSchedule(in, planned.Source, ts.DB.Now())
		if err != nil {
			return scheduleResult{}, err
		}
		schedule.Granted = slices.DeleteFunc([]string{auth.Exec, "tasks.merge"}, func(p string) bool { return !caller.Can(p) })
		schedule.Grant = caller.Grant("workflow.create", auth.Exec, "tasks.merge").Renewable()
		warnings, err := ts.dryRun(ctx, planned, origin)
		if err != nil {
			return scheduleResult{}, err
		}
		return scheduleResult{schedule.Describe(), newWarnings(warnings...)}, ts.DB.Write(ctx, func(tx *store.Tx) error {
			if err := schedule.Save(tx); err != nil {
				return err
			}
			return schedule.AppendEvent(tx, "workflow:scheduled", "")
		})
	})
}

// unschedule finds the schedule by its name alone, since the file may be gone.
func unschedule(tx *store.Tx, name string) error {
	schedules, err := runs.Schedules(tx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(schedules, func(s *runs.ScheduleRow) bool {
		return project.Slug(s.Name) == project.Slug(project.WorkflowName(name))
	})
	if exact := slices.IndexFunc(schedules, func(s *runs.ScheduleRow) bool { return s.Name == name }); exact >= 0 {
		i = exact
	} else if i < 0 {
		return fault.New(fault.NotFound, "no workflow %q has a schedule", name)
	}
	if err := schedules[i].Remove(tx); err != nil {
		return err
	}
	return schedules[i].AppendEvent(tx, "workflow:scheduled", "")
}
