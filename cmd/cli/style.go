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

// ink is a colour or weight, as a terminal's code for it.
type ink string

const (
	bold   ink = "1"
	faint  ink = "2"
	red    ink = "31"
	green  ink = "32"
	yellow ink = "33"
	cyan   ink = "36"
)

// cell is text to be shown in an ink. It is the only way for an escape sequence to reach the output.
type cell struct {
	text string
	ink  ink
	// piped, if set, is the form for a program, such as a whole id or an exact time.
	piped string
}

func (i ink) of(s string) cell { return cell{text: s, ink: i} }

func (c cell) String() string { return c.text }

func (c cell) painted() string {
	if c.ink == "" {
		return text.Plain(c.text)
	}
	return "\x1b[" + string(c.ink) + "m" + text.Plain(c.text) + "\x1b[m"
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func colours(file *os.File) bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && isTerminal(file)
}

// shown is an argument of a line that is printed in colour.
type shown struct{ value any }

func (s shown) Format(out fmt.State, verb rune) {
	c, _ := s.value.(cell)
	c.text = fmt.Sprintf(fmt.FormatString(out, verb), s.value)
	fmt.Fprint(out, c.painted())
}

// printLine writes a line in which nothing but a cell's ink can steer the terminal.
func printLine(file *os.File, format string, args ...any) {
	if !colours(file) {
		fmt.Fprintln(file, text.Plain(fmt.Sprintf(format, args...)))
		return
	}
	wrapped := make([]any, len(args))
	for i, arg := range args {
		wrapped[i] = shown{arg}
	}
	fmt.Fprintln(file, fmt.Sprintf(format, wrapped...))
}

var stateInks = map[string]ink{
	"completed": green, "passed": green, "merged": green, "allowed": green, "connected": green, "ok": green,
	"running": cyan, "active": cyan, "started": cyan, "unmerged": cyan,
	"failed": red, "denied": red, "deny": red, "error": red, "store": red, "file": red, "server": red, "schedule": red,
	"pending": yellow, "queued": yellow, "paused": yellow, "retrying": yellow, "interrupted": yellow, "ask": yellow,
	"approval": yellow, "blocked": yellow, "stuck": yellow, "budget": yellow, "warning": yellow,
	"cancelled": faint, "skipped": faint, "terminated": faint, "expired": faint,
}

// state colours a status, or a phrase that begins with one.
func state[S ~string](s S) cell {
	word, _, _ := strings.Cut(string(s), ",")
	return stateInks[word].of(string(s))
}

func shortID(id string) cell {
	if id == "" {
		return cell{text: "-"}
	}
	return cell{text: store.Ending(id), ink: bold, piped: id}
}

// when says how far a time is from now.
func when(t time.Time) cell {
	if t.IsZero() {
		return cell{text: "-"}
	}
	c, d := cell{ink: faint, piped: t.UTC().Format(time.RFC3339)}, time.Since(t).Abs()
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

// stdout returns the standard output for a document, which is written as it is unless a terminal would get it.
func stdout() io.Writer {
	if isTerminal(os.Stdout) {
		return plainWriter{os.Stdout}
	}
	return os.Stdout
}

type plainWriter struct{ io.Writer }

func (w plainWriter) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.Writer, text.Plain(string(p)))
	return len(p), err
}
