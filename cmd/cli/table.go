package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/rivo/uniseg"
	"golang.org/x/term"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
)

// table holds rows to print in columns. Lipgloss's table is not used, since it cuts cells differently and adds memory to an idle daemon.
type table struct {
	header []string
	rows   [][]cell
	indent string
}

func newTable(header ...string) *table { return &table{header: header} }

// add appends a row. A value that is not a cell is formatted with fmt.Sprint. Each is collapsed to one line.
func (t *table) add(values ...any) {
	row := make([]cell, len(values))
	for i, value := range values {
		row[i], _ = value.(cell)
		row[i].text = strings.Join(strings.Fields(text.StripControls(fmt.Sprint(value))), " ")
	}
	t.rows = append(t.rows, row)
}

// list prints a table on a terminal, and tab-separated values with no header in a pipe. With no rows, it notes ifEmpty.
func (t *table) list(ifEmpty string) {
	switch {
	case len(t.rows) == 0:
		note("%s", ifEmpty)
	case isTerminal(os.Stdout):
		t.print()
	default:
		for _, row := range t.rows {
			fields := make([]string, len(row))
			for i, c := range row {
				fields[i] = cmp.Or(c.piped, c.text)
			}
			say("%s", strings.Join(fields, "\t"))
		}
	}
}

// section prints the table under a title, unless it is empty.
func (t *table) section(title string) {
	if len(t.rows) > 0 {
		say("\n%s", bold.of(title))
		t.indent = "  "
		t.print()
	}
}

// print aligns the columns wherever the output goes.
func (t *table) print() {
	rows := t.rows
	if t.header != nil {
		var header []cell
		for _, name := range t.header {
			header = append(header, faint.of(name))
		}
		rows = append([][]cell{header}, rows...)
	}
	maxWidth, _, _ := term.GetSize(int(os.Stdout.Fd()))
	widths := t.widths(rows, maxWidth)
	coloured := useColour(os.Stdout)
	for _, row := range rows {
		line := t.indent
		for i, c := range row {
			c.text = truncate(c.text, widths[i])
			gap := strings.Repeat(" ", widths[i]-uniseg.StringWidth(c.text)+2)
			if !coloured || c.text == "" {
				c.style = ""
			}
			line += c.render() + gap
		}
		fmt.Fprintln(os.Stdout, strings.TrimRight(line, " "))
	}
}

// widths narrows the widest columns until the table fits maxWidth, where 0 is no limit.
func (t *table) widths(rows [][]cell, maxWidth int) (widths []int) {
	const narrowest = 12
	total := len(t.indent) - 2
	for _, row := range rows {
		for i, c := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], uniseg.StringWidth(c.text))
		}
	}
	for _, width := range widths {
		total += width + 2
	}
	for ; maxWidth > 0 && total > maxWidth && slices.Max(widths) > narrowest; total-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	return widths
}

// truncate shortens text to a number of the terminal's columns.
func truncate(s string, width int) string {
	if uniseg.StringWidth(s) <= width {
		return s
	}
	for characters, used := uniseg.NewGraphemes(s), 0; characters.Next(); {
		used += characters.Width()
		if used >= width {
			start, _ := characters.Positions()
			return s[:start] + "…"
		}
	}
	return s
}

func noteRemaining(page store.Page, count, total int) {
	if rest := total - page.Offset - count; rest > 0 {
		note("There are %d more; --limit and --offset reach them.", rest)
	}
}
