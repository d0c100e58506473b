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
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
)

func (a *app) showTask() *cobra.Command {
	return methodCommand[tools.TaskRef, taskResult]{
		use: "show ID", aliases: []string{"status", "view"}, short: "Show a task with its evidence: attempts, checks, changes and cost", method: "tasks/status",
		example: "  claude-flow tasks show 7QK2MD", positional: []string{"taskId"}, complete: byPosition(a.taskIDs()), jsonValue: taskOf,
		print: func(out taskResult) { a.printTask(out.Task) },
	}.build(a)
}

// printTask puts what the daemon saw before what the agent said.
func (a *app) printTask(t tasks.Task) {
	say("%s  %s", bold.of(t.Label()), faint.of(t.ID))
	printField("Status", statusCell(statusText(t)))
	if t.Error != nil {
		printField("Error", string(t.Error.Kind)+": "+t.Error.Message)
	}
	for _, warning := range warningsOf(t) {
		printField("Warning", warning)
	}
	if t.Question != nil {
		printField("Waiting", "for an answer")
	} else if t.Held != nil && t.Held.TaskID == t.ID {
		printField("Waiting", oneLine(t.Held.Reason))
	} else {
		printField("Waiting", asCommands(t.WaitingOn))
	}
	if t.Held == nil && !strings.Contains(t.WaitingOn, t.Message) && !strings.HasPrefix(t.WaitingOn, lifecycle.AwaitsForge) {
		printField("Message", t.Message)
	}
	printField("Created", fmt.Sprintf("%s by %s", relativeTime(t.CreatedAt), t.CreatedBy))
	printField("Agent", store.ShortID(t.AssignedAgent))
	printField("Reviewer", t.Review)
	printField("Folder", t.Directory)
	printField("Run", store.ShortID(t.RunID))
	printField("Reverts", a.named(t.Reverts))
	if c := t.Changes; c != nil && c.Landed != nil {
		printField("Landed by", a.named(c.Landed.With))
	}
	printField("Parent", a.named(t.ParentID))
	printField("Try of", a.named(t.TryOf))
	for line := range strings.Lines(a.named(t.Dependencies...)) {
		printField("After", strings.TrimSpace(line))
	}
	printSpending(totalUsage(t), t.Budget)
	if t.Description != t.Label() && t.Description != t.Command {
		printBlock("Description", t.Description)
	}
	printBlock("Command", t.Command)

	printMessages(t.Messages)
	printTries(t)
	attempts := newTable()
	for _, attempt := range t.Attempts {
		outcome := cmp.Or(attempt.Outcome, "running")
		if attempt.Recheck {
			outcome += ", recheck"
		}
		attempts.add(attempt.Number, statusCell(outcome), relativeTime(attempt.StartedAt), formatDuration(cmp.Or(attempt.EndedAt, time.Now()).Sub(attempt.StartedAt)),
			formatTimes(attempt.Times), formatCost(attempt.Usage), attempt.Runtime, store.ShortID(attempt.Node), text.FirstLine(cmp.Or(attempt.Error, &tasks.Error{}).Message, 200))
	}
	attempts.section("Attempts")
	printChecks(t)
	if t.Evidence != nil {
		say("\n%s", bold.of("Evidence"))
		indented{os.Stdout, "  "}.evidence(*t.Evidence)
	}
	if t.Changes != nil {
		printBlock("Changes", formatChanges(t))
		printBlock("Commit message", t.CommitMessage)
		printBlock("Not on the branch", formatLeftOut(t.Changes.LeftOut))
	}
	if t.Output != nil {
		title := "Output"
		if t.Command == "" {
			title = "The agent's own account"
		}
		printBlock(title, text.Tail(t.Output.Text, 10_000))
		if data := string(t.Output.Data); data != strings.TrimSpace(t.Output.Text) {
			printBlock("Data", text.Head(data, 2000))
		}
	}
	id := store.ShortID(t.ID)
	switch {
	case t.Held != nil:
		noteHeldCommands(*t.Held)
	case t.Error != nil && t.Error.Kind == tasks.KindGaveUp:
		note("\nTo say what to do instead: claude-flow tasks retry %s --feedback \"TEXT\"", id)
	case t.Status == tasks.Failed:
		note("\nTo see what happened: claude-flow tasks logs %s\nTo run it again:      claude-flow tasks retry %[1]s", id)
	case !t.Status.Ended():
		note("\nTo follow it: %s", followCommand(id))
	}
}

// warningsOf returns those of a task's latest attempt.
func warningsOf(t tasks.Task) []string {
	if len(t.Attempts) == 0 {
		return nil
	}
	return t.Attempts[len(t.Attempts)-1].Warnings
}

func formatLeftOut(all []tasks.LeftOut) string {
	var lines []string
	for _, left := range all {
		where := "dropped"
		if left.KeptAt != "" {
			where = "kept at " + left.KeptAt
		}
		lines = append(lines, fmt.Sprintf("%s: %s; %s", left.Name, left.Reason, where))
	}
	return strings.Join(lines, "\n")
}

// formatTimes is empty for an attempt that did nothing but its work.
func formatTimes(t tasks.Times) string {
	if t.Setup+t.Checks == 0 {
		return ""
	}
	of := func(milliseconds int64) string { return formatDuration(time.Duration(milliseconds) * time.Millisecond) }
	return fmt.Sprintf("set-up %s, work %s, checks %s", of(t.Setup), of(t.Work), of(t.Checks))
}

func printChecks(t tasks.Task) {
	if len(t.Verify)+len(t.Checks) > 0 {
		say("\n%s", bold.of("Checks"))
	}
	for _, check := range t.Checks {
		r := check.Result
		say("  %s  %s  %s", checkCell(check), check.Command, faint.of(fmt.Sprintf("status %d, %s", r.StatusCode, formatDuration(time.Duration(r.Duration*float64(time.Second))))))
		lines := slices.Collect(strings.Lines(strings.TrimRight(r.Stdout+r.Stderr, "\n")))
		tail := 20
		if check.Passed {
			tail = 3
		}
		for _, line := range lines[max(0, len(lines)-tail):] {
			say("    %s", text.Head(strings.TrimSuffix(line, "\n"), 500))
		}
	}
	for _, command := range t.Verify[min(len(t.Checks), len(t.Verify)):] {
		say("  %s %s", faint.of("not run"), command)
	}
}

func checkCell(check tasks.Check) cell {
	if check.Passed {
		return statusCell("passed")
	}
	return statusCell("failed")
}

func (a *app) taskDiff() *cobra.Command {
	return &cobra.Command{
		Use: "diff ID", Short: "Show what a task changed, as a patch",
		Long: `Show what a task changed, as a patch.
The patch is exact, unless it is cut at 200 KB or has control characters, which are shown escaped.
The command says so in both cases.`,
		Example: "  claude-flow tasks diff 7QK2MD", Args: cobra.ExactArgs(1), ValidArgsFunction: byPosition(a.taskIDs()),
		RunE: func(command *cobra.Command, args []string) error {
			var out tools.TaskStatusResult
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

// patchStyles colours a line of a patch by its first character.
var patchStyles = map[byte]style{'+': green, '-': red, '@': cyan, 'd': bold}

// printPatch reports whether the patch was printed complete and unchanged.
// Control characters are escaped rather than removed, since a reviewer should see them.
func printPatch(patch string) (exact bool) {
	styles := patchStyles
	if !useColour(os.Stdout) {
		styles = nil
	}
	out := bufio.NewWriter(os.Stdout)
	defer out.Flush()
	exact = len(patch) <= tools.MaxDiff
	for line := range strings.Lines(patch) {
		content := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		safe := escapeRunes(content, text.IsUnsafeControl)
		exact = exact && safe == content
		fmt.Fprintln(out, styles[line[0]].of(safe).render()+strings.TrimSuffix(line[len(content):], "\n"))
	}
	return exact
}
