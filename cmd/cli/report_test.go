package cli

import (
	"bytes"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks/report"
)

func TestSinceIsReadAsPeopleTypeIt(t *testing.T) {
	now := time.Date(2026, time.March, 4, 8, 30, 0, 0, time.FixedZone("", 3600)) // a Wednesday
	for want, spellings := range map[string][]string{
		"03 20:30": {"12h", "12 Hours ago", "720m", "0.5d", "11h60m", "20:30", "8:30 PM", "yesterday 20:30", "2026-03-03 20:30", "2026-03-03t19:30:00z"},
		"03 00:00": {"Yesterday", "tue", " Tuesday ", "2026-3-3", "2026/03/03", "3 Mar 2026", "March 3, 2026"},
		"04 00:00": {"today", "wednesday", "0:00"},
		"04 07:00": {"7am", "07:00", "1h30m"},
		"25 08:30": {"1w", "7 days"},
	} {
		for _, spelling := range spellings {
			at, err := parseSince(spelling, now)
			testkit.OK(t, err)
			testkit.Equal(t, spelling+": "+at.In(now.Location()).Format("02 15:04"), spelling+": "+want)
		}
	}
	for spelling, want := range map[string]string{"12": "such as", "03/04/2026": "such as", "-2h": "such as", "2027-01-01": "future", "today 9:00": "future"} {
		_, err := parseSince(spelling, now)
		testkit.Fails(t, err, want)
	}
}

func TestTheReportShowsWarnings(t *testing.T) {
	r := tools.Report{Work: report.Work{Totals: report.Totals{Tasks: 1}, Items: []report.Item{
		{TaskID: "task_1", Title: "a", Outcome: report.Merged, Verified: true, Evidence: "1 test passes", Warnings: []string{"its commit\nis unsigned"}},
	}}}
	for _, show := range []func(tools.Report){printReport, printMarkdownReport} {
		stdout, _ := capture(t, func() { show(r) })
		testkit.Has(t, stdout, "see 1 warning below", "warning: its commit is unsigned")
	}
}

func TestATitleStaysTextInMarkdown(t *testing.T) {
	var html bytes.Buffer
	row := "| a |\n|---|\n| " + markdownText("x | <img src=y> [a](b) `c`\n**d** @all &amp;") + " |\n"
	testkit.OK(t, goldmark.New(goldmark.WithExtensions(extension.Table)).Convert([]byte(row), &html))
	testkit.Has(t, html.String(), "<td>x | &lt;img src=y&gt; [a](b) `c` **d** @\u200ball &amp;amp;</td>")
}
