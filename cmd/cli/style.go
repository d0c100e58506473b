package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
)

// style is a colour or weight, as an ANSI SGR code.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// cell is text with a style. It is the only way for an escape sequence to reach the output.
type cell struct {
	text  string
	style style
	// piped, if set, replaces text in a list that goes to a pipe: a full id, or an exact time.
	piped string
}

func (s style) of(content string) cell { return cell{text: content, style: s} }

func (c cell) String() string { return c.text }

func (c cell) render() string {
	if c.style == "" {
		return text.StripControls(c.text)
	}
	return "\x1b[" + string(c.style) + "m" + text.StripControls(c.text) + "\x1b[m"
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func useColour(file *os.File) bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && isTerminal(file)
}

// styledArg formats one argument of a coloured line. Padding is applied first, so escape codes do not count toward the width.
type styledArg struct{ value any }

func (s styledArg) Format(out fmt.State, verb rune) {
	c, _ := s.value.(cell)
	c.text = fmt.Sprintf(fmt.FormatString(out, verb), s.value)
	fmt.Fprint(out, c.render())
}

// printLine writes a line, with no terminal control sequence in it except the styles of cells.
func printLine(file *os.File, format string, args ...any) {
	if !useColour(file) {
		fmt.Fprintln(file, text.StripControls(fmt.Sprintf(format, args...)))
		return
	}
	wrapped := make([]any, len(args))
	for i, arg := range args {
		wrapped[i] = styledArg{arg}
	}
	fmt.Fprintln(file, fmt.Sprintf(format, wrapped...))
}

var statusStyles = map[string]style{
	"completed": green, "passed": green, "merged": green, "allowed": green, "connected": green, "ok": green,
	"running": cyan, "active": cyan, "started": cyan, "unmerged": cyan, "pushed": cyan, "request": cyan,
	"failed": red, "denied": red, "deny": red, "error": red, "store": red, "file": red, "server": red, "schedule": red, "watch": red,
	"pending": yellow, "queued": yellow, "paused": yellow, "retrying": yellow, "interrupted": yellow, "ask": yellow,
	"approval": yellow, "question": yellow, "held": yellow, "waiting": yellow, "reverted": faint, "asked": yellow, "gave up": red, "blocked": yellow, "stuck": yellow, "budget": yellow, "warning": yellow,
	"cancelled": faint, "skipped": faint, "terminated": faint, "expired": faint,
}

// statusCell colours a status, or a phrase that begins with one.
func statusCell[S ~string](s S) cell {
	word, _, _ := strings.Cut(string(s), ",")
	return statusStyles[word].of(string(s))
}

func shortID(id string) cell {
	if id == "" {
		return cell{text: "-"}
	}
	return cell{text: store.ShortID(id), style: bold, piped: id}
}

// relativeTime gives a time as "5m ago" or "in 2h".
func relativeTime(t time.Time) cell {
	if t.IsZero() {
		return cell{text: "-"}
	}
	c := cell{style: faint, piped: t.UTC().Format(time.RFC3339)}
	d := time.Since(t).Abs()
	switch {
	case d < time.Minute:
		c.text = fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		c.text = fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		c.text = fmt.Sprintf("%dh", d/time.Hour)
	default:
		c.text = fmt.Sprintf("%dd", d/(24*time.Hour))
	}
	if t.After(time.Now()) {
		c.text = "in " + c.text
	} else {
		c.text += " ago"
	}
	return c
}

// documentWriter returns stdout for an export or a report. Control sequences are removed only if stdout is a terminal.
func documentWriter() io.Writer {
	if isTerminal(os.Stdout) {
		return plainWriter{os.Stdout}
	}
	return os.Stdout
}

type plainWriter struct{ io.Writer }

func (w plainWriter) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.Writer, text.StripControls(string(p)))
	return len(p), err
}
