package backlog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/text"
)

const maxProblems = 20

var (
	bullet = text.LazyRegexp(`^(?:[-*+]|\d{1,9}[.)])(?:[ \t]+|$)`)
	// box has what is in a box, and the title. A link is no box.
	box = text.LazyRegexp(`^\[(?:[ \t]*([xX])[ \t]*|[ \t]+)\]([^(].*|)$|^\[\]([ \t].*|)$`)
	// otherBox is a box with another mark, as some editors have for work that is begun or dropped.
	otherBox = text.LazyRegexp(`^\[[^\pL\pN\]]\][ \t]`)
	// nearBox begins a line that was meant for an item, and that Markdown does not take for one.
	nearBox = text.LazyRegexp(`^(?:(?:[-*+]|\d+[.)]|\\[-*+]|[•◦▪·–—−])[ \t]*)*(?:\\?\[ ?\\?\]|［ ?］|[☐□])[ \t]+\S`)
)

// Parse returns the items of a checklist, each after those that it waits for, and otherwise in the file's order. path may be empty.
func Parse(path, source string) (items []*Item, warnings []string, err error) {
	r := reader{name: cmp.Or(path, "the checklist")}
	if err := document.CheckUTF8([]byte(source)); err != nil {
		return nil, nil, fault.New(fault.Invalid, "%s: %v", r.name, err)
	}
	r.read(source)
	for _, item := range r.items {
		item.Source.File = path
	}
	r.link()
	items = r.ordered()
	if len(items)+len(r.problems) == 0 {
		r.problems = append([]string{r.name + ` has no items; one is a line such as "- [ ] Add a --quiet flag"`}, r.warnings...)
	}
	if more := len(r.problems) - maxProblems; more > 0 {
		r.problems = append(r.problems[:maxProblems], fmt.Sprintf("and %d more", more))
	}
	return items, r.warnings, fault.Problems(r.problems)
}

// reader gathers the items of a checklist.
type reader struct {
	name               string
	items              []*Item
	problems, warnings []string

	headings []line
	// open has the list's entries that the next line may belong to, the outermost first.
	open []entry
}

// entry is an entry of a list, with or without a box.
type entry struct {
	column int
	title  string
	// owner is the item that it is, or else the one that it is a detail of. It may be nil.
	owner *Item
}

func (r *reader) problem(line int, format string, args ...any) {
	r.problems = append(r.problems, fmt.Sprintf("%s:%d: %s", r.name, line, fmt.Sprintf(format, args...)))
}

func (r *reader) warn(line int, message string) {
	if len(r.warnings) < maxProblems {
		r.warnings = append(r.warnings, fmt.Sprintf("%s:%d: %s", r.name, line, message))
	}
}

// read nests by indentation, as a person does. Markdown would take two spaces under "1." for no nesting, and eight for no list.
func (r *reader) read(source string) {
	continues := false // whether a line with no indentation would go on with the paragraph before it
	for _, l := range readLines(source) {
		column, rest := indentOf(l.text)
		marker := bullet().FindString(rest)
		switch {
		case rest == "":
			r.addDetail(l)
		case l.kind == heading:
			r.headings = append(slices.DeleteFunc(r.headings, func(h line) bool { return h.level >= l.level }), l)
			r.open = nil
		case l.kind == prose && marker != "" && strings.Trim(rest, "-* \t") != "":
			r.close(column)
			r.addEntry(l, column, strings.TrimSpace(rest[len(marker):]))
		default:
			if !continues || l.kind != prose || strings.Trim(rest, "-*_ \t") == "" || strings.HasPrefix(rest, "```") || strings.HasPrefix(rest, "~~~") {
				r.close(column + 1)
			}
			r.checkNoItem(l, rest)
			r.addDetail(l)
		}
		continues = rest != "" && l.kind == prose
	}
	for _, item := range r.items {
		item.Text = strings.TrimSpace(item.Text + "\n" + dedent(item.detail))
	}
	setRefs(r.items)
}

// close ends the entries that something at a column is not within. One space is no nesting, since numbers may be aligned on the right.
func (r *reader) close(column int) {
	r.open = slices.DeleteFunc(r.open, func(e entry) bool { return e.column+2 > column })
}

func (r *reader) owner() *Item {
	if len(r.open) == 0 {
		return nil
	}
	return r.open[len(r.open)-1].owner
}

func (r *reader) addEntry(l line, column int, content string) {
	found := box().FindStringSubmatch(content)
	if found == nil {
		if otherBox().MatchString(content) {
			r.warn(l.number, "its box is neither [ ] nor [x], so it makes no task")
		}
		r.checkNoItem(l, content)
		r.open = append(r.open, entry{column, plain(content), r.owner()})
		r.addDetail(l)
		return
	}
	item := &Item{Line: l.number, Ticked: found[1] != "", parent: r.owner()}
	title, names := cutAfter(strings.TrimSpace(found[2] + found[3]))
	if item.Title, item.Text = plain(title), title; names != nil {
		item.names = []afterLine{{l.number, *names}}
	}
	for _, h := range r.headings {
		item.Context = append(item.Context, plain(strings.Trim(h.text, "# \t")))
	}
	for _, e := range r.open {
		item.Context = append(item.Context, e.title)
	}
	r.items, r.open = append(r.items, item), append(r.open, entry{column, item.Title, item})
}

// checkNoItem speaks of a line that looks like an unticked item, and is none.
func (r *reader) checkNoItem(l line, rest string) {
	switch {
	case l.kind == fencedCode || !nearBox().MatchString(rest):
	case l.kind == indentedCode:
		r.warn(l.number, "it is indented so far that Markdown takes it for code, so it makes no task")
	case l.kind == html:
		r.warn(l.number, "Markdown takes it for part of the HTML above it, so it makes no task; put an empty line after the tag, or end the comment")
	default:
		r.problem(l.number, `%q is not quite an item; begin it with "- [ ] "`, text.FirstLine(rest, 40))
	}
}

func (r *reader) addDetail(l line) {
	item := r.owner()
	if item == nil {
		return
	}
	_, rest := indentOf(l.text)
	rest = strings.TrimSpace(rest[len(bullet().FindString(rest)):])
	switch before, names := cutAfter(rest); {
	case l.kind != fencedCode && l.kind != indentedCode && names != nil && before == "":
		item.names = append(item.names, afterLine{l.number, *names})
	case item.Title == "": // the box is on a line of its own
		item.Title, item.Text = plain(rest), rest
	default:
		item.detail = append(item.detail, l.text)
	}
}

// dedent joins lines, without the indentation that they share.
func dedent(lines []string) string {
	least := -1
	for _, s := range lines {
		if column, rest := indentOf(s); rest != "" && (least < 0 || column < least) {
			least = column
		}
	}
	var b strings.Builder
	for _, s := range lines {
		if column, rest := indentOf(s); rest != "" {
			b.WriteString(strings.Repeat(" ", column-least) + strings.TrimRight(rest, " \t"))
		}
		b.WriteByte('\n')
	}
	return b.String()
}
