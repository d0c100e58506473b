package fulltext

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/claudeflow/claude-flow/internal/text"
)

// maxSearchTerms is how many distinct words of a search count.
const maxSearchTerms = 100

var stopWords = strings.Fields(`a about an and any are as at be been but by can could d did do does for from had has have he her his how i if in into is it its
	ll m me my of on or our re s she should so t than that the their them then there these they this those to us ve was we were what when where which who why will with would you your`)

func isStopWord(word string) bool { return slices.Contains(stopWords, word) }

var quoted = text.LazyRegexp(`["“„]([^"“”„]*)["”“]`)

// Search is a parsed search.
type Search struct {
	// Words rank the texts that have any of them.
	Words []Word
	// Phrases must all be in a text.
	Phrases Phrases
}

// Parse leaves out stop words, unless there are no others. With prefix, a word at the very end may be unfinished.
func Parse(search string, prefix bool) Search {
	search = search[:min(len(search), 100*maxSearchTerms)]
	all := words(search, true)
	s := Search{Words: keywords(all), Phrases: parsePhrases(search)}
	for i := range s.Words {
		s.Words[i].addNumberVariants()
	}
	if end, _ := utf8.DecodeLastRuneInString(search); prefix && len(all) > 0 && inWord(end) && !unspaced(end) {
		s.addUnfinished(all[len(all)-1])
	}
	return s
}

// minPrefix is the fewest characters that match as a prefix. A single letter would read much of an index.
const minPrefix = 2

func (s *Search) addUnfinished(word string) {
	if utf8.RuneCountInString(word) < minPrefix {
		return
	}
	term := stem(word)
	i := slices.IndexFunc(s.Words, func(w Word) bool { return w.Term == term })
	if i < 0 { // a stop word, which may yet become another
		i, s.Words = len(s.Words), append(s.Words, Word{})
	}
	s.Words[i].addCompletions(word)
}

// Terms returns the words of a text as a search takes them.
func Terms(text string) []string {
	return termsOf(keywords(words(text[:min(len(text), 100*maxSearchTerms)], true)))
}

func keywords(all []string) []Word {
	if rest := slices.DeleteFunc(slices.Clone(all), isStopWord); len(rest) > 0 {
		return distinctWords(rest)
	}
	return distinctWords(all)
}

// distinctWords returns the first word with each stem.
func distinctWords(all []string) (distinct []Word) {
	for _, word := range all {
		if len(distinct) == maxSearchTerms {
			break
		}
		if term := stem(word); !slices.ContainsFunc(distinct, func(w Word) bool { return w.Term == term }) {
			distinct = append(distinct, Word{Term: term, text: word})
		}
	}
	return distinct
}

func termsOf(list []Word) (terms []string) {
	for _, w := range list {
		terms = append(terms, w.Term)
	}
	return terms
}
