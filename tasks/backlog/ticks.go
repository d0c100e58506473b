package backlog

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
)

// counterparts returns, for each item of f, the same item in another version of the file.
func (f *file) counterparts(other *file) map[*Item]*Item {
	known := make([]Imported, len(other.items))
	for i, item := range other.items {
		known[i] = Imported{Ref: item.Ref, Done: item.Ticked}
	}
	pairs := map[*Item]*Item{}
	for item, i := range Match(f.items, known) {
		pairs[item] = other.items[i]
	}
	return pairs
}

// CopyTicks returns a version of a checklist, into, with the boxes changed that change between two other versions.
// lost has the items of before whose boxes change, and that into lacks.
func CopyTicks(before, after, into []byte) (copied []byte, lost []*Item) {
	from, to, target := readFile(before), readFile(after), readFile(into)
	now, copies, changed := from.counterparts(to), from.counterparts(target), false
	for _, item := range from.items {
		switch {
		case now[item] == nil || to.box(now[item]) == from.box(item):
		case copies[item] == nil:
			lost = append(lost, item)
		default:
			target.setBox(copies[item], to.box(now[item]))
			changed = true
		}
	}
	if !changed {
		return into, lost
	}
	return target.content(), lost
}

// withTicksOf returns a checklist with its boxes as another version has them, for the items that both have.
func withTicksOf(content, other []byte) []byte {
	copied, _ := CopyTicks(content, other, content) // content lacks none of its own items
	return copied
}

// OnlyTicks reports whether two versions of a file differ in their boxes, and in nothing else.
func OnlyTicks(one, other []byte) bool {
	return !bytes.Equal(one, other) && bytes.Equal(withTicksOf(one, other), other)
}

// RestoreBoxes returns an edited checklist with its boxes as they were before. An unticked item that was reworded is unticked too.
func RestoreBoxes(edited, before []byte) []byte {
	edited = withTicksOf(edited, before)
	f, old := readFile(edited), readFile(before)
	pairs, kept := f.counterparts(old), map[*Item]bool{}
	for _, item := range pairs {
		kept[item] = true
	}
	gone := slices.DeleteFunc(old.items, func(item *Item) bool { return kept[item] })
	changed := false
	for _, item := range f.items {
		if item.Ticked && pairs[item] == nil {
			if was := mostAlike(item, gone); was != nil && !was.Ticked {
				f.setBox(item, old.box(was))
				changed = true
			}
		}
	}
	if !changed {
		return edited
	}
	return f.content()
}

// mostAlike returns the one of others whose title has the largest share of words in common with an item's, or nil if there are no others.
// In a tie it is an unticked one, since an item that is ticked by mistake is never imported.
func mostAlike(item *Item, others []*Item) (found *Item) {
	best, words := -1.0, titleWords(item)
	for _, other := range others {
		otherWords, shared := titleWords(other), 0
		for word := range otherWords {
			if words[word] {
				shared++
			}
		}
		if share := float64(shared) / float64(max(1, len(words)+len(otherWords)-shared)); share > best || share == best && !other.Ticked {
			found, best = other, share
		}
	}
	return found
}

func titleWords(item *Item) map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsFuncSeq(item.Ref.Title, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }) {
		words[word] = true
	}
	return words
}

// Merged is two versions of a checklist as one.
type Merged struct {
	Content []byte
	// OursLost and TheirsLost have the items whose boxes one side has changed, and that the other has reworded or deleted. Content lacks those changes.
	OursLost, TheirsLost []*Item
}

// TextMerge merges two versions of a text with their base. It is false if they conflict.
type TextMerge func(base, ours, theirs []byte) ([]byte, bool)

// MergeAroundTicks merges two versions of a checklist without their ticks, and then adds those. It is false if neither has any, or the rest conflicts.
// own are the boxes that the daemon changes for theirs. They are not work, so they never count as lost.
func MergeAroundTicks(base, ours, theirs []byte, own []Box, mergeText TextMerge) (m Merged, ok bool) {
	ourText, theirText := withTicksOf(ours, base), withTicksOf(theirs, base)
	comesBack := func(side, text []byte) bool { // it may not, among items with one title
		again, _ := CopyTicks(base, side, text)
		return bytes.Equal(again, side)
	}
	switch {
	case bytes.Equal(ourText, ours) && bytes.Equal(theirText, theirs), !comesBack(ours, ourText), !comesBack(theirs, theirText):
		return m, false
	case bytes.Equal(ourText, base):
		m.Content = theirText
	case bytes.Equal(theirText, base):
		m.Content = ourText
	default:
		if m.Content, ok = mergeText(base, ourText, theirText); !ok {
			return Merged{}, false
		}
	}
	m.Content, m.OursLost = CopyTicks(base, ours, m.Content)
	m.Content, m.TheirsLost = CopyTicks(base, theirs, m.Content)
	original := readFile(base)
	for _, box := range own {
		if item := original.find(box.Item); item != nil {
			m.TheirsLost = slices.DeleteFunc(m.TheirsLost, func(lost *Item) bool { return lost.Line == item.Line })
		}
	}
	return m, true
}
