package memory

import (
	"regexp"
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

// words splits text into lower-case words without accents. A name such as parseConfig gives its parts
// as well as itself, and scripts that are written without spaces give a word for each character.
func words(text string) (list []string) {
	var spaced strings.Builder
	for _, r := range norm.NFKD.String(text) {
		switch {
		case unicode.Is(unicode.Mn, r):
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			spaced.WriteString(" " + string(r) + " ")
		case unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r):
			spaced.WriteRune(r)
		default:
			spaced.WriteByte(' ')
		}
	}
	for word := range strings.FieldsSeq(spaced.String()) {
		if len(word) > maxTerm {
			continue
		}
		list = append(list, strings.ToLower(word))
		if parts := hump.ReplaceAllString(word, "$1 $2"); parts != word {
			list = append(list, strings.Fields(strings.ToLower(parts))...)
		}
	}
	return list
}

var hump = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)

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
