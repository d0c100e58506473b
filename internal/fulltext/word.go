package fulltext

import (
	"slices"
	"strings"
	"unicode"

	"github.com/claudeflow/claude-flow/internal/text"
)

// Word is a word of a search. Its variants are other terms that match it less well:
// oauth2 for oauth and the reverse, and what an unfinished word may become.
type Word struct {
	// Term is the word's own. It is empty for a stop word that counts only as a prefix.
	Term string
	// Variants are those that can be named in advance.
	Variants []string
	// Range holds any other variants, and perhaps terms that are none. It may be zero.
	Range Range

	text       string
	unfinished bool
}

// Range is the terms from From up to, but not including, To, in the order of their bytes.
type Range struct{ From, To string }

// Has reports whether a term is in the range.
func (r Range) Has(term string) bool { return r.From <= term && term < r.To }

// numbered matches a name with a number, as in sha256, utf8mb4 and oauth2client, and few ids or hashes.
var numbered = text.LazyRegexp(`^([a-z]{2,})[1-9][0-9]{0,4}(?:[a-z]+[0-9]?)?$`)

// withoutNumber returns sha for sha256, and "" for a word that is no name with a number.
func withoutNumber(word string) string {
	if !strings.ContainsAny(word, "123456789") {
		return ""
	}
	if match := numbered().FindStringSubmatch(word); match != nil {
		return match[1]
	}
	return ""
}

func (w *Word) addNumberVariants() {
	if name := withoutNumber(w.text); name != "" && !isStopWord(name) {
		w.Variants = []string{stem(name)}
	} else if len(w.text) >= 2 && !strings.ContainsFunc(w.text, func(r rune) bool { return r < 'a' || r > 'z' }) {
		w.Range = Range{w.text + "1", w.text + ":"} // the colon follows the 9
	}
}

// endings are English endings that stemming cuts or changes.
var endings = strings.Fields(`ability able ably al alism ality alize ally ance ancy ant ate ated ately ating ation ational ative ator ed edly ement ence ency ent ently er
	ful fully fulness ibility ible ic ical ically icate ication ied ies ily iness ing ingly ion ional ism ity ities ive ively iveness ivity ization ize ized izer izing
	ly ment ness ous ously`)

// addCompletions makes the word match the terms that begin with a prefix. Those are stems, so a prefix that
// reaches into an ending, such as configurat, is longer than its word's term. It is tried with each ending that fits.
func (w *Word) addCompletions(prefix string) {
	w.unfinished, w.Range = true, Range{prefix, prefix + string(unicode.MaxRune)}
	add := func(word string) {
		if term := stem(word); term != w.Term && !w.Range.Has(term) && !isStopWord(term) && !slices.Contains(w.Variants, term) {
			w.Variants = append(w.Variants, term)
		}
	}
	for _, ending := range endings {
		for typed := 1; typed < len(ending); typed++ {
			if strings.HasSuffix(prefix, ending[:typed]) {
				add(prefix + ending[typed:])
			}
		}
	}
	add(prefix + "ing") // runn, whose last letter is only there for the ending
}

// HasVariant reports whether a term is one of the word's variants.
func (w Word) HasVariant(term string) bool {
	switch {
	case term == w.Term:
		return false
	case !w.Range.Has(term):
		return slices.Contains(w.Variants, term)
	case w.unfinished:
		return !isStopWord(term)
	}
	return withoutNumber(term) == w.text
}
