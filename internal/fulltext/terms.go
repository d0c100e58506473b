// Package fulltext turns texts and searches into terms, and finds phrases and excerpts in a text.
//
// It keeps nothing. The memory's index is made of these terms, and an attempt uses them to cut the notes in its prompt.
package fulltext

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

// Stored postings were made by these functions, so changing them needs a migration that indexes again.

// maxTermLength is how many characters of a word count. It leaves room for a hash, and keeps a blob out of the index.
const maxTermLength = 64

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII })
}

// foldAccents removes accents, and replaces letters such as ß that do not decompose.
func foldAccents(s string) string {
	if isASCII(s) {
		return s
	}
	s = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, norm.NFKD.String(s))
	return letterFolds.Replace(norm.NFC.String(s))
}

var letterFolds = strings.NewReplacer("ß", "ss", "ø", "o", "Ø", "O", "ł", "l", "Ł", "L", "đ", "d", "Đ", "D", "æ", "ae", "Æ", "Ae", "œ", "oe", "Œ", "Oe", "ı", "i", "ς", "σ")

// unspaced reports whether a character's script has no spaces between words.
func unspaced(r rune) bool {
	return r > unicode.MaxLatin1 && (unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai) || r == 'ー')
}

func inWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) || r == '_'
}

// nextRun returns where the first run of bytes that may hold words is, at or after an offset. Both are len(text) if there is none.
// plain reports that it is one word of one part: ASCII letters and digits, with no capital but the first.
func nextRun(text string, from int) (start, end int, plain bool) {
	start, plain = from, true
	for end = from; end < len(text); end++ {
		switch c := text[end]; {
		case 'a' <= c && c <= 'z', '0' <= c && c <= '9':
		case 'A' <= c && c <= 'Z':
			plain = plain && end == start
		case c == '_', c >= utf8.RuneSelf:
			plain = false
		case end > start:
			return start, end, plain
		default:
			start++
		}
	}
	return start, end, plain
}

// tokens yields each run of letters in lower-case parts: parseConfig and parse_config have two, and an unspaced script has one for each character.
// The parts are valid until the next token.
func tokens(text string) iter.Seq2[[]string, bool] {
	return func(yield func(parts []string, isUnspaced bool) bool) {
		var only [1]string
		for start, end, plain := nextRun(text, 0); start < len(text); start, end, plain = nextRun(text, end) {
			if plain {
				only[0] = strings.ToLower(text[start:end])
				if !yield(only[:], false) {
					return
				}
			} else if !yieldTokens(text[start:end], yield) {
				return
			}
		}
	}
}

// yieldTokens is the slow way of tokens, which suits any text.
func yieldTokens(text string, yield func(parts []string, isUnspaced bool) bool) bool {
	for run := range strings.FieldsFuncSeq(foldAccents(text), func(r rune) bool { return !inWord(r) }) {
		for rest := []rune(run); len(rest) > 0; {
			script := unspaced(rest[0])
			end := slices.IndexFunc(rest, func(r rune) bool { return unspaced(r) != script })
			if end < 0 {
				end = len(rest)
			}
			if !yield(splitToken(rest[:end], script), script) {
				return false
			}
			rest = rest[end:]
		}
	}
	return true
}

// startsPart reports whether a character of a token, other than the first, begins a part.
// A capital does after a small letter, and before two as in HTTPServer, which leaves URLs whole.
func startsPart[T byte | rune](token []T, i int) bool {
	lower := func(i int) bool { return i < len(token) && unicode.IsLower(rune(token[i])) }
	return token[i] == '_' || unicode.IsUpper(rune(token[i])) && (lower(i-1) || lower(i+1) && lower(i+2))
}

func splitToken(name []rune, perCharacter bool) (parts []string) {
	start := 0
	for i := 1; i <= len(name); i++ {
		if i == len(name) || perCharacter || startsPart(name, i) {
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

func stem(word string) string {
	if len(word) > maxTermLength {
		return fmt.Sprintf("%.*s", maxTermLength, word)
	}
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}

// Frequencies returns how often a text has each of its terms, and how many it has in all.
func Frequencies(text string) (counts map[string]int, length int) {
	counts = map[string]int{}
	for _, word := range words(text, false) {
		counts[stem(word)]++
		length++
	}
	return counts, length
}
