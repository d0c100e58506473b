package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks/report"
)

func (a *app) report() *cobra.Command {
	var since string
	var markdown bool
	command := &cobra.Command{
		Use:   "report",
		Short: "Show what needs you, and what came of each task of the latest stretch of work",
		Long: `Show what needs you, and what came of each task of the latest stretch of work.
That goes back, across midnight too, to the last four hours in which nothing happened.
It needs no running daemon, and starts none.`,
		Example: `  claude-flow report
  claude-flow report --since 18:00 --markdown > night.md
  claude-flow report --since 7d --json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			var in tools.ReportInput
			if markdown && a.json {
				return usagef("--markdown cannot go with --json")
			} else if in.Since, err = parseSince(since, time.Now()); err != nil {
				return err
			}
			_, err = a.withDaemonOrStore(command.Context(), func(source caller) error {
				var r tools.Report
				if err := source.Call(command.Context(), "system/report", in, &r); err != nil {
					return err
				}
				if err := a.printAnyReport(r, markdown); err != nil {
					return err
				}
				if _, live := source.(*mcp.Client); !live && r.Totals.Outcomes[report.Running]+r.Totals.Outcomes[report.Waiting] > 0 {
					note("\nNo daemon is running, so unfinished tasks wait. To start one: claude-flow start --detach")
				}
				return nil
			})
			if errors.Is(err, errNoDaemon) { // nor has one ever run
				return a.printAnyReport(tools.Report{NeedsYou: []tools.Attention{}, Work: report.Empty(cmp.Or(in.Since, time.Now()))}, markdown)
			}
			return err
		},
	}
	command.Flags().StringVar(&since, "since", "", "when to begin: 12h or 7d ago, yesterday, 18:00, or a date such as 2026-01-31")
	command.Flags().BoolVar(&markdown, "markdown", false, "print it as Markdown")
	return command
}

func (a *app) printAnyReport(r tools.Report, markdown bool) error {
	switch {
	case a.json:
		return printJSON(r)
	case markdown:
		printMarkdownReport(r)
	default:
		printReport(r)
	}
	return nil
}

func printReport(r tools.Report) {
	if r.NeedsYouTotal == 0 {
		say("%s", green.of(nothingNeedsYou(r.Work)))
	} else {
		say("%s", bold.of(fmt.Sprintf("Needs you (%d)", r.NeedsYouTotal)))
	}
	for _, item := range r.NeedsYou {
		printAttentionItem(item, "")
	}
	noteMoreAttention(r.NeedsYouTotal - len(r.NeedsYou))

	say("\n%s", bold.of(describePeriod(r.Work)))
	if rest := r.Totals.Tasks - len(r.Items); rest > 0 {
		say("  %s", faint.of(fmt.Sprintf("%d earlier tasks are only in the totals", rest)))
	}
	for _, item := range r.Items {
		say("  %-9s  %s  %s", statusCell(outcomeWord(item.Outcome)), bold.of(text.FirstLine(item.Title, 120)), faint.of(shortID(item.TaskID).text))
		for _, line := range []string{describeEvidence(item), describeReason(item), strings.Join(placeTimeAndCost(item), ", ")} {
			if line != "" {
				say("             %s", line)
			}
		}
		for _, warning := range item.Warnings {
			say("             %s %s", yellow.of("warning:"), briefWarning(warning))
		}
	}
	if r.Totals.Tasks > 0 {
		say("")
		printField("Tasks", describeOutcomes(r.Totals))
		printField("Time", workTime(r.Totals.Duration)+" of work")
		printField("Cost", formatSpent(r.Totals.Usage))
	}
}

// nothingNeedsYou points to the warnings, since some leave the user a step to take.
func nothingNeedsYou(w report.Work) string {
	warnings := 0
	for _, item := range w.Items {
		warnings += len(item.Warnings)
	}
	if warnings > 0 {
		return "No task waits for you, but see " + plural(warnings, "warning") + " below."
	}
	return "Nothing needs you."
}

func briefWarning(warning string) string { return text.FirstLine(oneLine(warning), 500) }

func describePeriod(w report.Work) string {
	const day, clock = "Mon 2 Jan ", "15:04"
	since, until := w.Since.Local(), w.Until.Local()
	switch {
	case w.Totals.Tasks == 0:
		return "No task since " + since.Format(day+clock)
	case since.Format(time.DateOnly) == until.Format(time.DateOnly):
		return "From " + since.Format(day+clock) + " to " + until.Format(clock)
	}
	return "From " + since.Format(day+clock) + " to " + until.Format(day+clock)
}

func outcomeWord(outcome report.Outcome) string { return wordFor(string(outcome)) }

// describeEvidence begins with the verdict, for work that has one.
func describeEvidence(item report.Item) string {
	evidence := text.FirstLine(oneLine(item.Evidence), 300)
	switch item.Outcome {
	case report.Merged, report.Unmerged, report.Completed:
		if item.Verified {
			return "verified: " + evidence
		} else if evidence != "" {
			return "not verified: " + evidence
		}
	}
	return evidence
}

func describeReason(item report.Item) string {
	if strings.Contains(item.Evidence, item.Reason) || item.Outcome == report.PullRequest && item.PullRequest.URL != "" {
		return ""
	}
	return text.FirstLine(oneLine(asCommands(item.Reason)), 300)
}

// placeOf says where an item's work is.
func placeOf(item report.Item) string {
	var places []string
	if item.Commit != "" {
		places = append(places, fmt.Sprintf("%.10s on %s", item.Commit, item.Branch))
	}
	if item.PullRequest != nil && item.PullRequest.URL != "" {
		places = append(places, item.PullRequest.URL)
	}
	return cmp.Or(strings.Join(places, ", "), item.Branch)
}

func placeTimeAndCost(item report.Item) (parts []string) {
	if place := placeOf(item); place != "" {
		parts = append(parts, place)
	}
	if item.Source != nil && item.Source.URL != "" {
		parts = append(parts, "for "+item.Source.URL)
	}
	if item.Attempts > 1 {
		parts = append(parts, plural(item.Attempts, "attempt"))
	}
	if item.Duration > 0 {
		parts = append(parts, workTime(item.Duration))
	}
	if cost := formatCost(item.Usage); cost != "-" {
		parts = append(parts, strings.Replace(cost, "unknown", "cost unknown", 1))
	}
	return parts
}

func workTime(milliseconds int64) string {
	return formatDuration(time.Duration(milliseconds) * time.Millisecond)
}

func describeOutcomes(t report.Totals) string {
	var parts []string
	for _, outcome := range report.Outcomes {
		if n := t.Outcomes[outcome]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, outcomeWord(outcome)))
		}
	}
	return fmt.Sprintf("%d in all, %d of them verified: %s", t.Tasks, t.Verified, strings.Join(parts, ", "))
}
