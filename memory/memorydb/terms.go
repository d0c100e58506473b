package memorydb

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/memory"
)

// Stored postings were made by these functions, so changing them needs a migration that indexes again.

// maxTermLength is how many characters of a word count. It leaves room for a hash, and keeps a blob out of the index.
const maxTermLength = 64

// maxSearchTerms is how many distinct words of a search count.
const maxSearchTerms = 100

var stopWords = strings.Fields(`a about an and any are as at be been but by can could d did do does for from had has have he her his how i if in into is it its
	ll m me my of on or our re s she should so t than that the their them then there these they this those to us ve was we were what when where which who why will with would you your`)

// foldAccents removes accents, and replaces letters such as ß that do not decompose.
func foldAccents(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII }) {
		return s
	}
	s, _, _ = transform.String(transform.Chain(norm.NFKD, runes.Remove(runes.In(unicode.Mn)), norm.NFC), s)
	return letterFolds.Replace(s)
}

var letterFolds = strings.NewReplacer("ß", "ss", "ø", "o", "Ø", "O", "ł", "l", "Ł", "L", "đ", "d", "Đ", "D", "æ", "ae", "Æ", "Ae", "œ", "oe", "Œ", "Oe", "ı", "i", "ς", "σ")

// unspaced reports whether a character's script has no spaces between words.
func unspaced(r rune) bool {
	return r > unicode.MaxLatin1 && (unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai) || r == 'ー')
}

func inWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) || r == '_'
}

// tokens yields each run of letters in lower-case parts: parseConfig and parse_config have two, and an unspaced script has one for each character.
func tokens(text string) iter.Seq2[[]string, bool] {
	return func(yield func(parts []string, isUnspaced bool) bool) {
		for run := range strings.FieldsFuncSeq(foldAccents(text), func(r rune) bool { return !inWord(r) }) {
			for rest := []rune(run); len(rest) > 0; {
				script := unspaced(rest[0])
				end := slices.IndexFunc(rest, func(r rune) bool { return unspaced(r) != script })
				if end < 0 {
					end = len(rest)
				}
				if !yield(splitToken(rest[:end], script), script) {
					return
				}
				rest = rest[end:]
			}
		}
	}
}

func splitToken(name []rune, perCharacter bool) (parts []string) {
	start := 0
	for i := 1; i <= len(name); i++ {
		// A capital begins a part after a small letter, and before two as in HTTPServer, which leaves URLs whole.
		if i == len(name) || perCharacter || name[i] == '_' ||
			unicode.IsUpper(name[i]) && (unicode.IsLower(name[i-1]) || i+2 < len(name) && unicode.IsLower(name[i+1]) && unicode.IsLower(name[i+2])) {
			if part := strings.Trim(string(name[start:i]), "_"); part != "" {
				parts = append(parts, strings.ToLower(part))
			}
			start = i
		}
	}
	return parts
}

// words returns the words to index: each part, each whole token, and in an unspaced script each pair of characters.
// For a search, a lone kana or the like is left out where it is in a pair, since it means nothing by itself.
func words(text string, search bool) (list []string) {
	for parts, isUnspaced := range tokens(text) {
		for i, part := range parts {
			if first, _ := utf8.DecodeRuneInString(part); !search || !isUnspaced || len(parts) == 1 || unicode.Is(unicode.Han, first) {
				list = append(list, part)
			}
			if isUnspaced && i > 0 {
				list = append(list, parts[i-1]+part)
			}
		}
		if !isUnspaced && len(parts) > 1 {
			list = append(list, strings.Join(parts, ""))
		}
	}
	return list
}

// phraseText is a text's words in order: the parts of its tokens, and its tokens whole, since GitHub and github have different parts.
type phraseText struct{ parts, whole string }

func phraseTextOf(text string) phraseText {
	var parts, whole strings.Builder
	for name, isUnspaced := range tokens(text) {
		for i, part := range name {
			parts.WriteString(" " + part)
			if i == 0 || isUnspaced {
				whole.WriteByte(' ')
			}
			whole.WriteString(part)
		}
	}
	return phraseText{parts.String() + " ", whole.String() + " "}
}

func (w phraseText) contains(phrase phraseText) bool {
	return strings.Contains(w.parts, phrase.parts) || strings.Contains(w.whole, phrase.whole)
}

func stem(word string) string {
	if len(word) > maxTermLength {
		return fmt.Sprintf("%.*s", maxTermLength, word)
	}
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}

func termFrequencies(text string) (counts map[string]int, length int) {
	counts = map[string]int{}
	for _, word := range words(text, false) {
		counts[stem(word)]++
		length++
	}
	return counts, length
}

type parsedSearch struct {
	// terms rank the entries. needed are those of the phrases, which an entry must have.
	terms, needed []string
	phrases       []phraseText
	namespace     string
}

var quoted = text.LazyRegexp(`["“„]([^"“”„]*)["”“]`)

// parseSearch leaves out stop words, unless there are no others.
func parseSearch(search string) (q parsedSearch) {
	search = search[:min(len(search), 100*maxSearchTerms)]
	for _, match := range quoted().FindAllStringSubmatch(search, maxSearchTerms) {
		if phrase := phraseTextOf(match[1]); phrase.whole != " " {
			q.phrases, q.needed = append(q.phrases, phrase), append(q.needed, strings.Fields(phrase.whole)...)
		}
	}
	all := words(search, true)
	keywords := slices.DeleteFunc(slices.Clone(all), func(word string) bool { return slices.Contains(stopWords, word) })
	if len(keywords) == 0 {
		keywords = all
	}
	q.terms, q.needed = distinctStems(keywords), distinctStems(q.needed)
	return q
}

// Terms returns the words of a text as a search takes them.
func Terms(text string) []string { return parseSearch(text).terms }

func distinctStems(words []string) (stems []string) {
	for _, word := range words {
		if len(stems) < maxSearchTerms && !slices.Contains(stems, stem(word)) {
			stems = append(stems, stem(word))
		}
	}
	return stems
}

func indexedText(e *memory.Entry) string {
	return e.Key + "\n" + strings.Join(e.Tags, "\n") + "\n" + e.Content
}
