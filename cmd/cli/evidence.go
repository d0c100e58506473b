package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// indented prints lines at a margin, so that text from an agent cannot pass for the command's own output.
type indented struct {
	file   *os.File
	margin string
}

func (p indented) deeper() indented { return indented{p.file, p.margin + "  "} }

// line prints one line. A value that may have line breaks must go through oneLine.
func (p indented) line(format string, args ...any) { printLine(p.file, p.margin+format, args...) }

// quote prints someone else's words, behind a bar.
func (p indented) quote(words string) {
	for line := range strings.Lines(strings.TrimSpace(words)) {
		p.line("%s %s", faint.of("|"), strings.TrimSuffix(line, "\n"))
	}
}

// oneLine joins the lines of a text, and spells out the characters that a reader would not see.
func oneLine(s string) string { return escapeUnprintable(strings.Join(strings.Fields(s), " ")) }

// evidence prints what the daemon found. Findings that wait for a person come last, and so nearest to the question.
func (p indented) evidence(e tasks.Evidence) {
	if e.Summary != "" {
		p.line("%s", oneLine(e.Summary))
	}
	if len(e.Edited) > 0 {
		p.line("%s %s, which also pass as they were", yellow.of("tests edited:"), oneLine(strings.Join(e.Edited, ", ")))
	}
	for _, name := range e.Flaky {
		p.line("%s %s both failed and passed", yellow.of("flaky:"), oneLine(name))
	}
	for _, failure := range e.BaseFailures {
		title := "also fails on the base:"
		if failure.Accepted {
			title = "also fails on the base, accepted by a person:"
		}
		p.line("%s %s", yellow.of(title), oneLine(failure.Name))
		p.deeper().quote(text.Head(failure.Message, 1000))
	}
	if r := e.Review; r != nil {
		p.line("review by %s: %s", oneLine(r.Runtime), verdictCell(r.Verdict))
		p.deeper().quote(shortAnswer(r.Text))
	}
	for _, waits := range []bool{false, true} {
		for _, f := range e.Findings {
			if waits == (f.Standing == "") {
				p.finding(f)
			}
		}
	}
}

func verdictCell(verdict tasks.ReviewVerdict) cell {
	switch verdict {
	case tasks.Approved:
		return green.of("approved")
	case tasks.Rejected:
		return red.of("rejected")
	case tasks.Unclear:
		return red.of("no clear verdict")
	case tasks.Unavailable:
		return yellow.of("it could not run")
	}
	return cell{text: string(verdict)}
}

func standingText(standing tasks.Standing) string {
	switch standing {
	case tasks.Allowed:
		return "allowed, as the task may change tests"
	case tasks.Accepted:
		return "accepted by a person"
	case tasks.Inherited:
		return "from a task that it depends on"
	}
	return cmp.Or(string(standing), "not accepted")
}

func (p indented) finding(f tasks.Finding) {
	p.line("%s %s", yellow.of("finding, "+standingText(f.Standing)+":"), oneLine(f.Message))
	inner := p.deeper()
	if slices.ContainsFunc(f.Tests, func(name string) bool { return !strings.Contains(f.Message, name) }) {
		inner.line("%s %s", faint.of("tests:"), oneLine(strings.Join(f.Tests, ", ")))
	}
	if slices.ContainsFunc(f.Files, func(name string) bool { return !strings.Contains(f.Patch, name) }) {
		inner.line("%s %s", faint.of("files:"), oneLine(strings.Join(f.Files, ", ")))
	}
	for line := range strings.Lines(f.Patch) {
		content := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		inner.line("%s", patchStyles[line[0]].of(escapeRunes(content, func(r rune) bool { return r != '\t' && !unicode.IsPrint(r) })))
	}
}

// shortAnswer keeps an answer short enough that it cannot push the evidence off the screen.
func shortAnswer(answer string) string {
	const most = 20
	lines := strings.Split(text.Tail(strings.TrimSpace(answer), 2000), "\n")
	if left := len(lines) - most; left > 0 {
		lines = append([]string{fmt.Sprintf("[%s left out]", plural(left, "line"))}, lines[left:]...)
	}
	return strings.Join(lines, "\n")
}

// whyNotVerified says what kept checked work from being verified, or returns "".
func whyNotVerified(e *tasks.Evidence) string {
	switch {
	case e == nil:
		return ""
	case e.NoChange:
		return "changed nothing"
	case slices.ContainsFunc(e.Findings, func(f tasks.Finding) bool { return f.Standing == tasks.Accepted }):
		return "findings accepted"
	case slices.ContainsFunc(e.Findings, func(f tasks.Finding) bool { return f.Standing == "" }):
		return "see its findings"
	case slices.ContainsFunc(e.BaseFailures, func(f tasks.BaseFailure) bool { return f.Accepted }):
		return "base failures accepted"
	case e.Review != nil && e.Review.Verdict == tasks.Unavailable:
		return "accepted without review"
	case e.BaseUnknown != "":
		return "accepted without the base's results"
	}
	return ""
}
