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

// table is rows in aligned columns.
type table struct {
	header []string
	rows   [][]cell
	indent string
}

func newTable(header ...string) *table { return &table{header: header} }

// add takes cells, and anything else as it prints. Each is put on one line.
func (t *table) add(values ...any) {
	row := make([]cell, len(values))
	for i, value := range values {
		row[i], _ = value.(cell)
		row[i].text = strings.Join(strings.Fields(text.Plain(fmt.Sprint(value))), " ")
	}
	t.rows = append(t.rows, row)
}

// list prints records: as a table on a terminal, and in a pipe as tab-separated values with no header. none is said if there are none.
func (t *table) list(none string) {
	switch {
	case len(t.rows) == 0:
		note("%s", none)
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
	widths, coloured := t.widths(rows), colours(os.Stdout)
	for _, row := range rows {
		line := t.indent
		for i, c := range row {
			c.text = cut(c.text, widths[i])
			gap := strings.Repeat(" ", widths[i]-uniseg.StringWidth(c.text)+2)
			if !coloured || c.text == "" {
				c.ink = ""
			}
			line += c.painted() + gap
		}
		fmt.Fprintln(os.Stdout, strings.TrimRight(line, " "))
	}
}

// widths narrows the widest columns until the table fits the terminal.
func (t *table) widths(rows [][]cell) (widths []int) {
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
	room, _, _ := term.GetSize(int(os.Stdout.Fd()))
	for ; room > 0 && total > room && slices.Max(widths) > narrowest; total-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	return widths
}

// cut shortens text to a number of the terminal's columns.
func cut(s string, width int) string {
	if uniseg.StringWidth(s) <= width {
		return s
	}
	for characters, used := uniseg.NewGraphemes(s), 0; characters.Next(); {
		if used += characters.Width(); used >= width {
			start, _ := characters.Positions()
			return s[:start] + "…"
		}
	}
	return s
}

// noteRest says that a list goes on past its page.
func noteRest(page store.Page, count, total int) {
	if rest := total - page.Offset - count; rest > 0 {
		note("There are %d more; --limit and --offset reach them.", rest)
	}
}
