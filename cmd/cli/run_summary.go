package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows"
)

// printRun calls a method that returns a run, and shows its steps.
func (a *app) printRun(ctx context.Context, client *mcp.Client, method, id string) error {
	run, err := getRun(ctx, client, method, id)
	if err != nil {
		return err
	} else if a.json {
		return printJSON(run)
	}
	byID, err := tasksOfRun(ctx, client, run, "")
	if err == nil {
		printSteps(run, byID)
	}
	return err
}

func getRun(ctx context.Context, source caller, method, id string) (workflows.Run, error) {
	var result struct {
		Run workflows.Run `json:"run"`
	}
	err := source.Call(ctx, method, tools.RunRef{RunID: id}, &result)
	return result.Run, err
}

// tasksOfRun returns a run's tasks by id: those with a status, or all if that is empty.
func tasksOfRun(ctx context.Context, source caller, run workflows.Run, status tasks.Status) (map[string]tasks.Task, error) {
	byID := map[string]tasks.Task{}
	for page := (store.Page{Limit: 1000}); page.Offset < len(run.Tasks); page.Offset += page.Limit {
		list, err := listTasks(ctx, source, taskdb.Filter{RunID: run.ID, Status: status, Page: page})
		if err != nil {
			return nil, err
		}
		for _, t := range list {
			byID[t.ID] = t
		}
	}
	return byID, nil
}

func printSteps(run workflows.Run, byID map[string]tasks.Task) {
	counts := map[tasks.Status]int64{}
	for _, t := range byID {
		counts[t.Status]++
	}
	included := includedInLater(run, byID)
	steps := newTable("STEP", "TASK", "STATUS", "TIME", "COST", "RESULT")
	for _, step := range run.Tasks {
		t := byID[step.TaskID]
		steps.add(step.Step, shortID(t.ID), statusCell(statusText(t)), runTime(t), formatCost(totalUsage(t)), resultLine(t))
	}
	note("")
	steps.print()
	phrase := string(run.Status) + " in"
	if run.Status == tasks.Running {
		phrase = "has been running for"
	}
	say("\n%s %s %s (steps: %s)", run.Name, phrase, formatDuration(cmp.Or(run.CompletedAt, time.Now()).Sub(run.CreatedAt)), formatCounts(counts, allStatuses...))
	if run.Error != "" {
		say("  %s", run.Error)
	}
	for _, step := range run.Tasks {
		if t := byID[step.TaskID]; t.Changes != nil && len(t.Changes.Files) > 0 && (t.Changes.Merged || !included[step.Step]) {
			say("%s: %s", step.Step, strings.ReplaceAll(formatChanges(t), "\n", "\n  "))
			printEvidenceUnlessHeld(t)
		}
	}
	if run.Usage != (tasks.Usage{}) {
		say("%s", formatUsage(run.Usage))
	}
	if i := slices.IndexFunc(run.Tasks, func(s workflows.Step) bool { return s.Status == tasks.Failed && !byID[s.TaskID].AllowFailure }); i >= 0 {
		note("To see what %s printed: claude-flow tasks logs %s", run.Tasks[i].Step, store.ShortID(run.Tasks[i].TaskID))
	}
	if run.Status == tasks.Failed {
		note("To run again what did not succeed: claude-flow workflow retry %s", store.ShortID(run.ID))
	}
}

// includedInLater returns the steps whose changes are part of a later step's branch.
func includedInLater(run workflows.Run, byID map[string]tasks.Task) map[string]bool {
	byTask, byStep := map[string]bool{}, map[string]bool{}
	for _, step := range slices.Backward(run.Tasks) {
		forEachStep, _, _ := strings.Cut(step.Step, "[")
		t := byID[step.TaskID]
		byStep[step.Step] = taskdb.Met(&t) && (byTask[t.ID] || byStep[forEachStep])
		for _, id := range t.Dependencies {
			byTask[id] = byTask[id] || byStep[step.Step] || t.Status == tasks.Completed && t.Changes != nil
		}
	}
	return byStep
}
