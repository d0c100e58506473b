package memorydb

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/claudeflow/claude-flow/internal/text"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"github.com/claudeflow/claude-flow/memory"
)

// Stored postings were made by these functions, so changing them needs a migration that indexes again.

// maxTerm is how many characters of a word count. It leaves room for a hash, and keeps a blob out of the index.
const maxTerm = 64

// maxSearched is how many distinct words of a search count.
const maxSearched = 100

var stopWords = strings.Fields(`a about an and any are as at be been but by can could d did do does for from had has have he her his how i if in into is it its
	ll m me my of on or our re s she should so t than that the their them then there these they this those to us ve was we were what when where which who why will with would you your`)

// plain takes off accents, and spells out the letters that have none to take off.
func plain(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII }) {
		return s
	}
	s, _, _ = transform.String(transform.Chain(norm.NFKD, runes.Remove(runes.In(unicode.Mn)), norm.NFC), s)
	return letters.Replace(s)
}

var letters = strings.NewReplacer("ß", "ss", "ø", "o", "Ø", "O", "ł", "l", "Ł", "L", "đ", "d", "Đ", "D", "æ", "ae", "Æ", "Ae", "œ", "oe", "Œ", "Oe", "ı", "i", "ς", "σ")

// unspaced reports whether a character's script does not set each word apart.
func unspaced(r rune) bool {
	return r > unicode.MaxLatin1 && (unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai) || r == 'ー')
}

func inWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) || r == '_'
}

// names yields each run of letters in lower-case parts: parseConfig and parse_config have two, and an unspaced script has one for each character.
func names(text string) iter.Seq2[[]string, bool] {
	return func(yield func(parts []string, isUnspaced bool) bool) {
		for run := range strings.FieldsFuncSeq(plain(text), func(r rune) bool { return !inWord(r) }) {
			for rest := []rune(run); len(rest) > 0; {
				script := unspaced(rest[0])
				end := slices.IndexFunc(rest, func(r rune) bool { return unspaced(r) != script })
				if end < 0 {
					end = len(rest)
				}
				if !yield(split(rest[:end], script), script) {
					return
				}
				rest = rest[end:]
			}
		}
	}
}

func split(name []rune, each bool) (parts []string) {
	start := 0
	for i := 1; i <= len(name); i++ {
		// A capital begins a part after a small letter, and before two as in HTTPServer, which leaves URLs whole.
		if i == len(name) || each || name[i] == '_' ||
			unicode.IsUpper(name[i]) && (unicode.IsLower(name[i-1]) || i+2 < len(name) && unicode.IsLower(name[i+1]) && unicode.IsLower(name[i+2])) {
			if part := strings.Trim(string(name[start:i]), "_"); part != "" {
				parts = append(parts, strings.ToLower(part))
			}
			start = i
		}
	}
	return parts
}

// words returns what a text is found by: each part, each name whole, and in an unspaced script each pair of characters.
// For a search, a lone kana or the like is left out where it is in a pair, since it means nothing by itself.
func words(text string, search bool) (list []string) {
	for parts, isUnspaced := range names(text) {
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

// wording is a text's words in order: the parts of its names, and its names whole, since GitHub and github have different parts.
type wording struct{ parts, whole string }

func wordingOf(text string) wording {
	var parts, whole strings.Builder
	for name, isUnspaced := range names(text) {
		for i, part := range name {
			if parts.WriteString(" " + part); i == 0 || isUnspaced {
				whole.WriteByte(' ')
			}
			whole.WriteString(part)
		}
	}
	return wording{parts.String() + " ", whole.String() + " "}
}

func (w wording) has(phrase wording) bool {
	return strings.Contains(w.parts, phrase.parts) || strings.Contains(w.whole, phrase.whole)
}

func stem(word string) string {
	if len(word) > maxTerm {
		return fmt.Sprintf("%.*s", maxTerm, word)
	}
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}

// frequencies counts the stems in text.
func frequencies(text string) (counts map[string]int, length int) {
	counts = map[string]int{}
	for _, word := range words(text, false) {
		counts[stem(word)]++
		length++
	}
	return counts, length
}

// question is a search, taken apart.
type question struct {
	// terms rank the entries. needed are those of the phrases, which an entry must have.
	terms, needed []string
	phrases       []wording
	namespace     string
}

var quoted = text.Pattern(`["“„]([^"“”„]*)["”“]`)

// parseQuestion leaves out the words that say nothing, unless there are no others.
func parseQuestion(search string) (q question) {
	search = search[:min(len(search), 100*maxSearched)]
	for _, match := range quoted().FindAllStringSubmatch(search, maxSearched) {
		if phrase := wordingOf(match[1]); phrase.whole != " " {
			q.phrases, q.needed = append(q.phrases, phrase), append(q.needed, strings.Fields(phrase.whole)...)
		}
	}
	all := words(search, true)
	telling := slices.DeleteFunc(slices.Clone(all), func(word string) bool { return slices.Contains(stopWords, word) })
	if len(telling) == 0 {
		telling = all
	}
	q.terms, q.needed = distinctStems(telling), distinctStems(q.needed)
	return q
}

// Terms returns the words of a text as a search takes them.
func Terms(text string) []string { return parseQuestion(text).terms }

func distinctStems(words []string) (stems []string) {
	for _, word := range words {
		if len(stems) < maxSearched && !slices.Contains(stems, stem(word)) {
			stems = append(stems, stem(word))
		}
	}
	return stems
}

func searchable(e *memory.Entry) string {
	return e.Key + "\n" + strings.Join(e.Tags, "\n") + "\n" + e.Content
}
