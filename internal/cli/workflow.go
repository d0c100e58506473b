package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/internal/tools"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/workflows"
)

func (a *app) workflow() *cobra.Command {
	return group("workflow", "List, draw, follow and schedule workflows", &cobra.Command{
		Use: "list", Short: "List the saved workflows, with their schedules and last runs", Example: "  claude-flow workflow list", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.listWorkflows(command.Context()) },
	}, &cobra.Command{
		Use: "graph FILE | NAME", Short: "Print a workflow's steps as a Mermaid flowchart", Example: "  claude-flow workflow graph release.yaml", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return a.graph(command.Context(), args[0]) },
	}, &cobra.Command{
		Use: "status [RUN]", Short: "Show a run's steps, or list recent runs", Example: "  claude-flow workflow status 9WZ3FC", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.listRuns(command.Context())
			}
			return a.showRun(command.Context(), "workflow/status", args[0])
		},
	}, &cobra.Command{
		Use: "cancel RUN", Short: "Stop a run", Example: "  claude-flow workflow cancel 9WZ3FC", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.showRun(command.Context(), "workflow/cancel", args[0])
		},
	}, a.retryRun(), a.schedule(), &cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of workflow files, for editors", Example: "  claude-flow workflow schema > workflow.schema.json", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return printJSON(workflows.Schema()) },
	})
}

func (a *app) retryRun() *cobra.Command {
	var detach bool
	var budget string
	command := &cobra.Command{
		Use: "retry RUN", Short: "Run again the steps that failed or were cancelled, and follow them", Example: "  claude-flow workflow retry 9WZ3FC", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			limit, err := parseBudget(budget)
			if err != nil {
				return err
			}
			return a.followRun(command.Context(), "workflow/retry", tools.RunRetry{RunID: args[0], Budget: limit}, detach)
		},
	}
	command.Flags().StringVar(&budget, "budget", "", `a new limit for the whole run: dollars, or "500000 tokens"`)
	command.Flags().BoolVar(&detach, "detach", false, "leave the run going")
	return command
}

func (a *app) schedule() *cobra.Command {
	var timing workflows.Timing
	var params []string
	var remove bool
	timing.CatchUp = new(bool)
	command := &cobra.Command{
		Use:   "schedule NAME CRON",
		Short: "Run a saved workflow at set times",
		Example: `  claude-flow workflow schedule nightly "30 2 * * *" --timezone Europe/Berlin
  claude-flow workflow schedule nightly --remove`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if timing.Name, timing.Cron = args[0], strings.TrimSpace(strings.Join(args[1:], "")); remove != (timing.Cron == "") {
				return usagef(`give either a cron line in quotes, such as "30 2 * * *", or --remove`)
			}
			if timing.Parameters, err = parameters(params); err != nil {
				return err
			}
			return a.setSchedule(command.Context(), timing)
		},
	}
	flags := command.Flags()
	flags.StringVar(&timing.Timezone, "timezone", "", "such as Europe/Berlin (default: the daemon's)")
	flags.StringVar(&timing.Overlap, "overlap", "", "skip (the default), queue or allow, while an earlier run goes on")
	flags.BoolVar(timing.CatchUp, "catch-up", true, "start one run for all the times that were missed (--catch-up=false for none)")
	flags.StringArrayVar(&params, "param", nil, "name=value for one of its variables (repeatable)")
	flags.BoolVar(&remove, "remove", false, "remove its schedule")
	return command
}

const moment = "Mon 2006-01-02 15:04:05 -07:00"

func (a *app) setSchedule(ctx context.Context, timing workflows.Timing) error {
	var result struct {
		Schedule *workflows.Schedule `json:"schedule"`
		Warnings []string            `json:"warnings"`
	}
	if err := a.call(ctx, true, "workflow/schedule", timing, &result); err != nil {
		return err
	}
	switch warn(result.Warnings...); {
	case a.json:
		return printJSON(result.Schedule)
	case result.Schedule == nil:
		say("%s has no schedule now.", timing.Name)
		return nil
	}
	say("%s runs next at:", result.Schedule.Name)
	for _, at := range result.Schedule.Next {
		say("  %s", at.Format(moment))
	}
	say("With %s", scheduleOptions(result.Schedule))
	note("The daemon stays for this. After a reboot, any claude-flow command that starts it resumes the schedule.")
	return nil
}

func scheduleOptions(s *workflows.Schedule) string {
	options := "overlap " + s.Overlap
	if !*s.CatchUp {
		options += ", no catch-up"
	}
	for _, name := range slices.Sorted(maps.Keys(s.Parameters)) {
		options += fmt.Sprintf(", %s=%v", name, s.Parameters[name])
	}
	return options
}

func (a *app) listWorkflows(ctx context.Context) error {
	var result struct {
		Workflows []tools.Workflow `json:"workflows"`
	}
	if err := a.call(ctx, true, "workflow/list", store.Page{Limit: 1000}, &result); err != nil {
		return err
	} else if a.json {
		return printJSON(result.Workflows)
	} else if len(result.Workflows) == 0 {
		note("There is none. Save a workflow in .claude-flow/workflows to run it by name, or on a schedule.")
		return nil
	}
	rows := [][]string{{"NAME", "STEPS", "SCHEDULE", "NEXT", "LAST RUN", "ABOUT"}}
	for _, w := range result.Workflows {
		row := []string{w.Name, strconv.Itoa(w.Steps), "-", "-", "-", cmp.Or(w.Error, w.Description)}
		if s := w.Schedule; s != nil && len(s.Next) > 0 {
			row[2], row[3], row[5] = s.Cron+" ("+text.Line(scheduleOptions(s), 60)+")", s.Next[0].Format(moment), cmp.Or(s.Error, row[5])
		}
		if w.LastRun != nil {
			row[4] = store.Ending(w.LastRun.ID) + " " + string(w.LastRun.Status)
		}
		rows = append(rows, row)
	}
	return printTable(rows)
}

func (a *app) listRuns(ctx context.Context) error {
	var result struct {
		Runs []workflows.Run `json:"runs"`
	}
	if err := a.call(ctx, true, "workflow/status", nil, &result); err != nil {
		return err
	} else if a.json {
		return printJSON(result.Runs)
	}
	rows := [][]string{{"RUN", "NAME", "STATUS", "STARTED", "COST"}}
	for _, run := range result.Runs {
		rows = append(rows, []string{store.Ending(run.ID), run.Name, string(run.Status), run.CreatedAt.Local().Format(moment), formatCost(run.Usage)})
	}
	return printTable(rows)
}

func (a *app) showRun(ctx context.Context, method, id string) error {
	return a.withClient(ctx, true, func(client *mcp.Client) error { return a.printRun(ctx, client, method, id) })
}
