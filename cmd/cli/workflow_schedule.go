package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/workflows/runs"
)

func (a *app) schedule() *cobra.Command {
	var timing runs.ScheduleSpec
	var params []string
	var remove bool
	timing.CatchUp = new(bool)
	command := &cobra.Command{
		Use:   "schedule NAME CRON",
		Short: "Run a saved workflow at set times",
		Long: `Run a saved workflow at set times. This replaces the workflow's schedule and all of its options.

CRON is five cron fields, @hourly, @daily, @weekly, @monthly, @yearly, or an interval such as "@every 90m".
The workflow's file is read again for each run. If a run cannot start, claude-flow status says why.

No time fires twice. If daylight saving skips a time of day, the run starts when the clocks change.
If it repeats one, the run starts at the first.`,
		Example: `  claude-flow workflow schedule nightly "30 2 * * *" --timezone Europe/Berlin
  claude-flow workflow schedule nightly --remove`,
		Args: cobra.RangeArgs(1, 2), ValidArgsFunction: byPosition(a.workflowNames),
		RunE: func(command *cobra.Command, args []string) (err error) {
			timing.Name, timing.Cron = args[0], strings.TrimSpace(strings.Join(args[1:], ""))
			if remove != (timing.Cron == "") {
				return usagef(`give either a cron line in quotes, such as "30 2 * * *", or --remove`)
			}
			if timing.Parameters, err = parseParams(params); err != nil {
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

const scheduleLayout = "Mon 2006-01-02 15:04:05 -07:00"

func (a *app) setSchedule(ctx context.Context, timing runs.ScheduleSpec) error {
	var result struct {
		Schedule *runs.Schedule `json:"schedule"`
		Warnings []string       `json:"warnings"`
	}
	if err := a.call(ctx, true, "workflow/schedule", timing, &result); err != nil {
		return err
	}
	warn(result.Warnings...)
	switch {
	case a.json:
		return printJSON(result.Schedule)
	case result.Schedule == nil:
		say("%s has no schedule now.", timing.Name)
		return nil
	}
	say("%s runs next at:", result.Schedule.Name)
	for _, at := range result.Schedule.Next {
		say("  %s", at.Format(scheduleLayout))
	}
	say("With %s", scheduleOptions(result.Schedule))
	note("The daemon stays for this. After a reboot, any claude-flow command that starts it resumes the schedule.")
	return nil
}

func scheduleOptions(s *runs.Schedule) string {
	options := "overlap " + s.Overlap
	if !*s.CatchUp {
		options += ", no catch-up"
	}
	for _, name := range slices.Sorted(maps.Keys(s.Parameters)) {
		options += fmt.Sprintf(", %s=%v", name, s.Parameters[name])
	}
	return options
}
