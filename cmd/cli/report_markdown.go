package cli

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/tools"
)

func printMarkdownReport(r tools.Report) {
	say("# %s\n", describePeriod(r.Work))
	if r.NeedsYouTotal == 0 {
		say("%s", nothingNeedsYou(r.Work))
	} else {
		say("## Needs you (%d)\n", r.NeedsYouTotal)
	}
	for _, item := range r.NeedsYou {
		command, _ := remedy(item)
		say("- **%s** (%s): %s", markdownText(item.Name), wordFor(item.Kind), markdownText(text.Head(asCommands(item.Reason), 1000)))
		for _, option := range item.Options {
			say("  - %s", markdownText(option))
		}
		say("\n  `%s`\n", strings.ReplaceAll(oneLine(command), "`", "'"))
	}
	if rest := r.NeedsYouTotal - len(r.NeedsYou); rest > 0 {
		say("And %d more.", rest)
	}
	if r.Totals.Tasks == 0 {
		return
	}
	say("\n## Tasks\n\n| Task | Outcome | Evidence | Work | Time | Cost |\n|---|---|---|---|---|---|")
	for _, item := range r.Items {
		title, place := markdownText(item.Title), markdownText(placeOf(item))
		if item.Source != nil && item.Source.URL != "" {
			title += " " + markdownLink(fmt.Sprint("issue ", item.Source.Issue), item.Source.URL)
		}
		if pr := item.PullRequest; pr != nil && pr.URL != "" {
			place = markdownLink(fmt.Sprint("pull request ", pr.Number), pr.URL)
		}
		seen := strings.Trim(describeEvidence(item)+"; "+describeReason(item), "; ")
		for _, warning := range item.Warnings {
			seen = strings.TrimPrefix(seen+"; warning: "+briefWarning(warning), "; ")
		}
		say("| %s `%s` | %s | %s | %s | %s | %s |", title, shortID(item.TaskID).text, outcomeWord(item.Outcome), markdownText(seen), place, workTime(item.Duration), strings.TrimPrefix(markdownText(formatCost(item.Usage)), `\-`))
	}
	say("\n## Totals\n\n- Tasks: %s\n- Time: %s of work\n- Cost: %s", describeOutcomes(r.Totals), workTime(r.Totals.Duration), markdownText(formatSpent(r.Totals.Usage)))
}

// markdownText puts text on one line, and escapes all that Markdown, its tables or a forge would act on.
func markdownText(s string) string {
	var b strings.Builder
	for i, r := range oneLine(s) {
		switch {
		case r == '@': // a forge would notify whoever it names, even after a backslash
			b.WriteString("@&#8203;")
			continue
		case strings.ContainsRune("\\`*_[]<>|~&#$!", r), i == 0 && unicode.IsPunct(r), i == 0 && r == '+':
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

func markdownLink(label, url string) string {
	if !strings.HasPrefix(url, "https://") && !strings.HasPrefix(url, "http://") || strings.ContainsAny(url, "<>|\\ \t\r\n") {
		return label
	}
	return "[" + label + "](<" + url + ">)"
}
