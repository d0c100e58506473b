package backlog

import (
	"bytes"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/claudeflow/claude-flow/internal/text"
)

// MaxBytes is the size of the largest file whose boxes are changed.
const MaxBytes = 2 << 20

// Box says how an item's box is to be, once some work has landed.
type Box struct {
	// File is the checklist's path from the project's root.
	File   string
	Item   Ref
	Ticked bool
	// IfHas, unless it is empty, is another task's commit. The box is that task's, and changes only if the work has the commit.
	IfHas string
}

var (
	rawLine = text.LazyRegexp(`[^\r\n]*(?:\r\n|\r|\n|$)`)
	rawBox  = text.LazyRegexp(`\[[ \txX\x{a0}\x{3000}]*\]`)
)

// file is a checklist as it is stored, so that it can be written again with no other change than of its boxes.
type file struct {
	encoding encoding.Encoding
	lines    []string
	items    []*Item
}

// MayHaveBoxes is a quick test, which is false for most files that are no checklist.
func MayHaveBoxes(content []byte) bool {
	return len(content) <= MaxBytes && rawBox().Match(bytes.ReplaceAll(content, []byte{0}, nil))
}

// readFile returns a file with no items for content that is too large, or that would not be written as it was read.
func readFile(content []byte) *file {
	f := &file{encoding: encoding.Nop}
	if bytes.HasPrefix(content, []byte{0xff, 0xfe}) {
		f.encoding = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	} else if bytes.HasPrefix(content, []byte{0xfe, 0xff}) {
		f.encoding = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	decoded, err := f.encoding.NewDecoder().Bytes(content)
	if err != nil || !MayHaveBoxes(content) {
		return f
	}
	if f.lines = rawLine().FindAllString(string(decoded), -1); bytes.Equal(f.content(), content) {
		var r reader
		r.read(string(decoded))
		f.items = r.items
	}
	return f
}

func (f *file) content() []byte {
	var joined []byte
	for _, line := range f.lines {
		joined = append(joined, line...)
	}
	content, _ := f.encoding.NewEncoder().Bytes(joined) // readFile has seen that it can be encoded
	return content
}

func (f *file) box(item *Item) string { return rawBox().FindString(f.lines[item.Line-1]) }

func (f *file) setBox(item *Item, box string) {
	line := f.lines[item.Line-1]
	if at := rawBox().FindStringIndex(line); at != nil && box != "" {
		f.lines[item.Line-1] = line[:at[0]] + box + line[at[1]:]
	}
}

// find returns the item that a Ref stands for, or nil. Once an item with its title has been deleted, that may be the very one, so the title is not enough.
func (f *file) find(ref Ref) (found *Item) {
	best := -1
	for _, item := range f.items {
		score := 2 * ref.similarity(item.Ref)
		if item.Ref.Title != ref.Title || ref.contradicts(item.Ref) || item.Ref.Others < ref.Others && (score == 0 || item.Ref.Detail != ref.Detail) {
			continue
		}
		if item.Ref.Before == ref.Before {
			score++
		}
		if score > best {
			found, best = item, score
		}
	}
	return found
}

// IsIn reports whether a checklist has the box's item.
func (b Box) IsIn(content []byte) bool { return readFile(content).find(b.Item) != nil }

// Apply returns a checklist with the box as it is to be. One that lacks the item is returned as it is.
func (b Box) Apply(content []byte) []byte {
	f := readFile(content)
	item := f.find(b.Item)
	switch {
	case item == nil || item.Ticked == b.Ticked:
		return content
	case b.Ticked:
		f.setBox(item, "[x]")
	default:
		f.setBox(item, "[ ]")
	}
	return f.content()
}
