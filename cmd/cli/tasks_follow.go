package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
)

func (a *app) taskLogs() *cobra.Command {
	var q tools.LogsInput
	var follow bool
	command := &cobra.Command{
		Use: "logs ID", Short: "Show what a task printed: an agent's transcript, or a command's output",
		Long: `Show what a task printed: an agent's transcript, or a command's output.
With --follow it goes on until the task ends, and exits with 1 unless that completed.
If the task needs you first, it exits with 3. Ctrl-C leaves the task running.`,
		Example: `  claude-flow tasks logs -f 7QK2MD
  claude-flow tasks logs 7QK2MD --attempt 1 --tail 50`,
		Args: cobra.ExactArgs(1), ValidArgsFunction: byPosition(a.taskIDs()),
		RunE: func(command *cobra.Command, args []string) error {
			q.TaskID = args[0]
			ctx := command.Context()
			log := &transcript{query: q, out: os.Stdout, json: a.json}
			if !follow {
				return a.withClient(ctx, true, func(client *mcp.Client) error { return log.print(ctx, client) })
			}
			t, err := a.waitUntil(ctx, q.TaskID, pollInterval, func(client *mcp.Client, t tasks.Task) (bool, error) {
				if q.Attempt > len(t.Attempts) && !t.Status.Ended() {
					return t.Held != nil, nil
				}
				return t.Status.Ended() || t.Held != nil || q.Attempt > 0 && q.Attempt < len(t.Attempts), log.print(ctx, client)
			})
			if err == nil && t.Held != nil {
				return a.reportHeldTask(ctx, os.Stderr, *t.Held)
			} else if err != nil || !t.Status.Ended() {
				return ignoreInterrupt(err)
			}
			note("\n%s\nTask %s: %s. For the evidence: claude-flow tasks show %[2]s", oneLine(t.Label()), store.ShortID(t.ID), statusCell(statusText(t)))
			return exitError(t.Status)
		},
	}
	bindFields(command, &q, "taskId", "cursor", "bytes")
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the task ends")
	return command
}

// transcript prints a task's log, each time from where it left off.
type transcript struct {
	query tools.LogsInput
	out   *os.File
	json  bool
	// attempt is the attempt last printed. midLine is true if its output did not end in a newline.
	attempt int
	midLine bool
}

func (t *transcript) print(ctx context.Context, source caller) error {
	t.query.Bytes = tools.MaxLogPage
	var printing sync.WaitGroup // of one page, while the next is read
	defer printing.Wait()
	for more := true; more; {
		var page tools.LogPage
		if err := source.Call(ctx, "tasks/logs", t.query, &page); err != nil {
			return err
		}
		t.query.Cursor, t.query.Tail, more = page.Cursor, 0, page.More
		printing.Wait()
		printing.Go(func() { t.printPage(page) })
	}
	return nil
}

func (t *transcript) printPage(page tools.LogPage) {
	switch {
	case page.Text == "":
		return
	case t.json:
		fmt.Fprintf(t.out, "%s\n", escapeJSON(jsonrpc.Raw(page)))
		return
	case t.attempt != 0 && page.Attempt != t.attempt:
		t.endLine()
		note("%s", faint.of(fmt.Sprintf("Attempt %d", page.Attempt)))
	}
	_, _ = t.out.WriteString(text.StripControls(page.Text)) // a closed pipe ends the program
	t.attempt, t.midLine = page.Attempt, !strings.HasSuffix(page.Text, "\n")
}

func (t *transcript) endLine() {
	if t.midLine {
		fmt.Fprintln(t.out)
	}
	t.midLine = false
}

// waitUntil returns the task once done is true of it. Meanwhile it prints each new reason that the task is blocked.
func (a *app) waitUntil(ctx context.Context, id string, interval time.Duration, done func(*mcp.Client, tasks.Task) (bool, error)) (t tasks.Task, err error) {
	lastReason := ""
	err = a.watch(ctx, []string{"task:*"}, interval, func(client *mcp.Client) (bool, error) {
		now, err := getTask(ctx, client, id)
		if err != nil {
			return false, err
		}
		t = now
		if isBlocked(t) && t.Held == nil && t.WaitingOn != lastReason {
			lastReason = t.WaitingOn
			note("Waiting: %s", lastReason)
		}
		finished, err := done(client, t)
		return finished && err == nil, err
	})
	return t, err
}

func exitError(status tasks.Status) error {
	if status != tasks.Completed {
		return errReported
	}
	return nil
}

func (a *app) waitForTask() *cobra.Command {
	var limit struct {
		Timeout schema.Duration `json:"timeout" jsonschema:"Give up after this long, such as 10m (default: never)"`
	}
	command := &cobra.Command{
		Use: "wait ID", Short: "Wait until a task ends, and sum it up. The exit status is 0 only if it completed, and 3 if it needs you",
		Example: "  claude-flow tasks wait 7QK2MD --timeout 10m", Args: cobra.ExactArgs(1), ValidArgsFunction: byPosition(a.taskIDs(unfinishedStatuses...)),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			if limit.Timeout > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, limit.Timeout.Std())
				defer cancel()
			}
			return a.waitAndSummarize(ctx, args[0], func(t tasks.Task) bool { return t.Status.Ended() })
		},
	}
	bindFields(command, &limit)
	return command
}

// waitAndSummarize waits until done is true of a task, or it is held.
func (a *app) waitAndSummarize(ctx context.Context, id string, done func(tasks.Task) bool) error {
	var interval time.Duration
	if os.Getenv("CLAUDE_FLOW_TASK_ID") != "" { // an attempt is sent no events
		interval = pollInterval
	}
	t, err := a.waitUntil(ctx, id, interval, func(_ *mcp.Client, t tasks.Task) (bool, error) { return t.Held != nil || done(t), nil })
	// A connection can time out just before its context does.
	if deadline, limited := ctx.Deadline(); err != nil && (ctx.Err() != nil || limited && !time.Now().Before(deadline)) {
		return fmt.Errorf("stopped waiting, and the task goes on; to follow it: %s", followCommand(id))
	} else if err != nil {
		return err
	}
	if err := a.printSummary(t); err != nil {
		return err
	} else if t.Held != nil {
		return a.reportHeldTask(ctx, a.textOutput(), *t.Held)
	}
	if needsForge(t) {
		return errHeld
	}
	return exitError(t.Status)
}

// printEvidenceUnlessHeld is for a summary. The evidence of held work follows that, with the commands that decide it.
func printEvidenceUnlessHeld(t tasks.Task) {
	if t.Evidence != nil && (t.Held == nil || t.Held.TaskID != t.ID) {
		indented{os.Stdout, "  "}.evidence(*t.Evidence)
	}
}

func (a *app) printSummary(t tasks.Task) error {
	if a.json {
		return printJSON(t)
	}
	if t.Status == tasks.Completed && t.Output != nil && strings.TrimSpace(t.Output.Text) != "" {
		say("%s\n", strings.TrimSpace(t.Output.Text))
	}
	say("%s", bold.of(oneLine(t.Label())))
	say("Task %s: %s (%s, attempts: %d)", shortID(t.ID), statusCell(statusText(t)), runTime(t), len(t.Attempts))
	if t.Error != nil {
		say("  %s", t.Error.Message)
	}
	if t.Message != "" && t.Held == nil && !strings.HasPrefix(t.WaitingOn, lifecycle.AwaitsForge) {
		say("  %s", t.Message)
	}
	for _, check := range t.Checks {
		say("  %s: %s", checkCell(check), check.Command)
	}
	printEvidenceUnlessHeld(t)
	if t.Changes != nil {
		say("  %s", strings.ReplaceAll(formatChanges(t), "\n", "\n  "))
		var names []string
		for _, left := range t.Changes.LeftOut {
			names = append(names, left.Name)
		}
		if len(names) > 0 {
			say("  not committed: %s (claude-flow tasks show %s says why)", text.FirstLine(strings.Join(names, ", "), 200), store.ShortID(t.ID))
		}
	}
	for _, warning := range warningsOf(t) {
		say("  %s %s", yellow.of("warning:"), warning)
	}
	if t.Usage != (tasks.Usage{}) {
		say("  %s", formatUsage(t.Usage))
	}
	printTries(t)
	return nil
}
