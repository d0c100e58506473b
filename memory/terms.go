package memory

import (
	"slices"
	"strings"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

// Stored postings were made by these functions, so changing them needs a migration that indexes again.

// maxTerm leaves room for a hash, and keeps a blob out of the index.
const maxTerm = 64

const stopWords = " a an and are as at be but by did do does for from how i in is it of on or that the this to was we what when where which who why with "

// words splits text into lower-case words without accents. Scripts that are written without spaces give a word for each character.
func words(text string) []string {
	var spaced strings.Builder
	for _, r := range norm.NFKD.String(text) {
		switch {
		case unicode.Is(unicode.Mn, r):
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			spaced.WriteString(" " + string(r) + " ")
		case unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r):
			spaced.WriteRune(unicode.ToLower(r))
		default:
			spaced.WriteByte(' ')
		}
	}
	return slices.DeleteFunc(strings.Fields(spaced.String()), func(word string) bool { return len(word) > maxTerm })
}

func stem(word string) string {
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}

// frequencies counts the stems in text.
func frequencies(text string) (counts map[string]int, length int) {
	counts = map[string]int{}
	for _, word := range words(text) {
		counts[stem(word)]++
		length++
	}
	return counts, length
}

// searchTerms returns the distinct stems of a search, without the words that say nothing unless there are no others.
func searchTerms(search string) []string {
	all := words(search)
	terms := slices.DeleteFunc(slices.Clone(all), func(word string) bool { return strings.Contains(stopWords, " "+word+" ") })
	if len(terms) == 0 {
		terms = all
	}
	for i, word := range terms {
		terms[i] = stem(word)
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}
