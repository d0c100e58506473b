package backlog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

// afterLine is what follows "after:" on a line.
type afterLine struct {
	number int
	names  string
}

// maxNames bounds the ways in which one line can be split into names.
const maxNames = 100

var (
	// afterWord has the bracket that it is in, if any.
	afterWord     = text.LazyRegexp(`(?i)(?:^|\s|[*_]*([(\[]))[*_]*after[*_]* ?[:：][*_]*`)
	nameSeparator = text.LazyRegexp(`(?i)\s*[,;，、]\s*(?:and\s+)?|\s+(?:and|&)\s+`)
)

// cutAfter takes "after: …" out of a line. It goes to the end of the line, or of the brackets that it is in. names is nil if there is none.
func cutAfter(s string) (rest string, names *string) {
	masked := codeSpan().ReplaceAllStringFunc(s, func(code string) string { return strings.Repeat("x", len(code)) })
	at := afterWord().FindStringSubmatchIndex(masked)
	if at == nil {
		return s, nil
	}
	rest, end, depth := strings.TrimRight(s[:at[0]], " \t,;.-–—"), len(s), 1
	for i := at[1]; at[2] >= 0 && i < end; i++ {
		switch masked[i] {
		case '(', '[':
			depth++
		case ')', ']':
			if depth--; depth == 0 {
				rest, end = rest+strings.TrimLeft(s[i+1:], "*_"), i
			}
		}
	}
	return strings.TrimSpace(rest), new(strings.TrimSpace(s[at[1]:end]))
}

// link gives each unticked item those that it waits for, and drops the items with no title.
func (r *reader) link() {
	r.items = slices.DeleteFunc(r.items, func(item *Item) bool {
		if item.Title == "" && !item.Ticked {
			r.warn(item.Line, "it has no title, so it makes no task")
		}
		return item.Title == ""
	})
	wait := func(item, other *Item) {
		if !other.Ticked && !slices.Contains(item.After, other) {
			item.After = append(item.After, other)
		}
	}
	for _, item := range r.items {
		if item.Ticked {
			continue
		}
		parent := item.parent
		for parent != nil && parent.Ticked {
			parent = parent.parent
		}
		if parent != nil {
			wait(parent, item)
		}
		for _, after := range item.names {
			for _, other := range r.resolve(item, after) {
				wait(item, other)
			}
		}
	}
}

// resolve returns the items that a line names. A title may hold a comma or "and", so the longest run of parts that names something is one name.
func (r *reader) resolve(item *Item, after afterLine) (named []*Item) {
	s := strings.TrimRight(after.names, ",; ")
	gaps := append(nameSeparator().FindAllStringIndex(s, maxNames), []int{len(s), len(s)})
	for start := 0; len(gaps) > 0; {
		var found []*Item
		last := len(gaps)
		for len(found) == 0 && last > 0 {
			last--
			found = r.named(s[start:gaps[last][0]], item)
		}
		switch name := s[start:gaps[last][0]]; {
		case len(found) == 1:
			named = append(named, found[0])
		case name == "":
			r.problem(after.number, `"after:" needs the title of another item, or a part of it, on the same line`)
		case len(found) == 0:
			r.problem(after.number, `"after: %s" names no other item; give its title, or a part of that`, text.FirstLine(name, maxName))
		default:
			r.problem(after.number, `"after: %s" could be %s; give more of the title, or reword one of them`, text.FirstLine(name, maxName), listItems(found[:min(len(found), 5)], " or "))
		}
		start, gaps = gaps[last][1], gaps[last+1:]
	}
	return named
}

// named returns the items, other than one, whose title is a name, or else those whose title holds it.
func (r *reader) named(name string, except *Item) []*Item {
	const wrapping = ` "'“”‘’«»_.`
	if name = strings.Trim(fold(plain(name)), wrapping+"*"); name == "" {
		return nil
	}
	var whole, partly []*Item
	for _, item := range r.items {
		switch {
		case item == except:
		case strings.Trim(item.Ref.Title, wrapping) == name:
			whole = append(whole, item)
		case strings.Contains(item.Ref.Title, name):
			partly = append(partly, item)
		}
	}
	if len(whole) > 0 {
		return whole
	}
	return partly
}

func listItems(items []*Item, separator string) string {
	var said []string
	for _, item := range items {
		said = append(said, fmt.Sprintf("%q (line %d)", item.Name(), item.Line))
	}
	return strings.Join(said, separator)
}

// ordered returns each item after those that it waits for.
func (r *reader) ordered() (items []*Item) {
	placed := map[*Item]bool{}
	var path []*Item
	var place func(*Item)
	place = func(item *Item) {
		if at := slices.Index(path, item); at >= 0 {
			r.problem(item.Line, "these wait for each other, so none could start: %s", listItems(append(slices.Clone(path[at:]), item), " waits for "))
		} else if !placed[item] {
			path = append(path, item)
			for _, other := range item.After {
				place(other)
			}
			path, items, placed[item] = path[:len(path)-1], append(items, item), true
		}
	}
	for _, item := range r.items {
		place(item)
	}
	return items
}
