package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks"
)

func (a *app) showTask() *cobra.Command {
	return verb[tools.TaskRef, aboutTask]{
		use: "show ID", aliases: []string{"status", "view"}, short: "Show a task with its evidence: attempts, checks, changes and cost", method: "tasks/status", args: cobra.ExactArgs(1),
		example: "  claude-flow tasks show 7QK2MD", positional: []string{"taskId"}, complete: at(a.taskIDs()), data: theTask,
		take: func(in *tools.TaskRef, args []string) error { in.TaskID = args[0]; return nil },
		show: func(_ tools.TaskRef, out aboutTask) { printTask(out.Task) },
	}.command(a)
}

// printTask puts what the daemon saw before what the agent said.
func printTask(t tasks.Task) {
	say("%s  %s", bold.of(t.Label()), faint.of(t.ID))
	fact("Status", state(verdict(t)))
	if t.Error != nil {
		fact("Error", string(t.Error.Kind)+": "+t.Error.Message)
	}
	if fact("Waiting", inCommands(t.WaitingOn)); !strings.Contains(t.WaitingOn, t.Message) {
		fact("Message", t.Message)
	}
	fact("Created", fmt.Sprintf("%s by %s", when(t.CreatedAt), t.CreatedBy))
	fact("Agent", store.Ending(t.AssignedAgent))
	fact("Run", store.Ending(t.RunID))
	fact("Parent", store.Ending(t.ParentID))
	var earlier []string
	for _, id := range t.Dependencies {
		earlier = append(earlier, store.Ending(id))
	}
	fact("After", text.Line(strings.Join(earlier, " "), 200))
	printSpending(spentOn(t), t.Budget)
	if t.Description != t.Label() && t.Description != t.Command {
		passage("Description", t.Description)
	}
	passage("Command", t.Command)

	attempts := newTable()
	for _, try := range t.Attempts {
		attempts.add(try.Number, state(cmp.Or(try.Outcome, "running")), when(try.StartedAt), formatSpan(cmp.Or(try.EndedAt, time.Now()).Sub(try.StartedAt)),
			formatCost(try.Usage), store.Ending(try.Node), text.Line(cmp.Or(try.Error, &tasks.Error{}).Message, 200))
	}
	attempts.section("Attempts")
	printChecks(t)
	if t.Changes != nil {
		passage("Changes", formatChanges(t))
	}
	if t.Output != nil {
		passage(map[bool]string{true: "The agent's own account", false: "Output"}[t.Command == ""], text.Tail(t.Output.Text, 10_000))
		if data := string(t.Output.Data); data != strings.TrimSpace(t.Output.Text) {
			passage("Data", text.Head(data, 2000))
		}
	}
	switch id := store.Ending(t.ID); {
	case t.Status == tasks.Failed:
		note("\nTo see what happened: claude-flow tasks logs %s\nTo run it again:      claude-flow tasks retry %[1]s", id)
	case !t.Status.Ended():
		note("\nTo follow it: %s", following(id))
	}
}

func printChecks(t tasks.Task) {
	if len(t.Verify)+len(t.Checks) > 0 {
		say("\n%s", bold.of("Checks"))
	}
	for _, check := range t.Checks {
		r := check.Result
		say("  %s  %s  %s", passed(check), check.Command, faint.of(fmt.Sprintf("status %d, %s", r.StatusCode, formatSpan(time.Duration(r.Duration*float64(time.Second))))))
		lines := slices.Collect(strings.Lines(strings.TrimRight(r.Stdout+r.Stderr, "\n")))
		for _, line := range lines[max(0, len(lines)-map[bool]int{true: 3, false: 20}[check.Passed]):] {
			say("    %s", text.Head(strings.TrimSuffix(line, "\n"), 500))
		}
	}
	for _, command := range t.Verify[min(len(t.Checks), len(t.Verify)):] {
		say("  %s %s", faint.of("not run"), command)
	}
}

func passed(check tasks.Check) cell {
	return state(map[bool]string{true: "passed", false: "failed"}[check.Passed])
}

func (a *app) taskDiff() *cobra.Command {
	return &cobra.Command{
		Use: "diff ID", Short: "Show what a task changed, as a patch", Example: "  claude-flow tasks diff 7QK2MD", Args: cobra.ExactArgs(1), ValidArgsFunction: at(a.taskIDs()),
		RunE: func(command *cobra.Command, args []string) error {
			var out tools.WholeTask
			if err := a.call(command.Context(), true, "tasks/status", tools.TaskQuery{TaskRef: tools.TaskRef{TaskID: args[0]}, Diff: true}, &out); err != nil {
				return err
			}
			patch, changes := *out.Diff, out.Task.Changes
			switch {
			case a.json:
				return printJSON(struct {
					Changes *tasks.Changes `json:"changes"`
					Diff    string         `json:"diff"`
				}{changes, patch})
			case changes == nil && !out.Task.Status.Ended():
				note("Nothing has been committed yet; that happens when an attempt ends.")
			case changes == nil:
				note("It did not work in a worktree, so there is no record of what it changed.")
			case patch == "":
				note("It changed no file.")
			case !printPatch(patch):
				warn(fmt.Sprintf("this patch is cut short or has its control characters spelled out; for the exact one: git diff %.12s %.12s", changes.From, changes.Commit))
			}
			return nil
		},
	}
}

// printPatch reports whether it printed the patch whole and as it is. What could steer a terminal is spelled out, since a reviewer should see it.
func printPatch(patch string) (exact bool) {
	inks := map[byte]ink{'+': green, '-': red, '@': cyan, 'd': bold}
	if !colours(os.Stdout) {
		clear(inks)
	}
	out := bufio.NewWriter(os.Stdout)
	defer out.Flush()
	exact = len(patch) <= tools.MaxDiff
	for line := range strings.Lines(patch) {
		content := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		safe := spelled(content, text.Steers)
		exact = exact && safe == content
		fmt.Fprintln(out, inks[line[0]].of(safe).painted()+strings.TrimSuffix(line[len(content):], "\n"))
	}
	return exact
}
