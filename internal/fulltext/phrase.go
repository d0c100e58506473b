package fulltext

import (
	"bytes"
	"slices"
	"strings"
)

// sequence is a text's words in order, with a space on each side of each.
// It has the parts of the tokens, and the tokens whole, since GitHub and github have different parts.
type sequence struct{ parts, whole []byte }

// read replaces the sequence with that of some texts, in the same memory.
// A search may read every entry, so ASCII is copied without making tokens of it.
func (s *sequence) read(texts ...string) {
	s.parts, s.whole = append(s.parts[:0], ' '), append(s.whole[:0], ' ')
	for _, text := range texts {
		for start, end, plain := nextRun(text, 0); start < len(text); start, end, plain = nextRun(text, end) {
			switch run := text[start:end]; {
			case plain:
				s.parts, s.whole = appendPlain(s.parts, run), appendPlain(s.whole, run)
			case isASCII(run):
				s.addASCII([]byte(run))
			default:
				yieldTokens(run, s.addToken)
			}
		}
	}
}

// lowerBit makes an ASCII letter small, and leaves a digit as it is.
const lowerBit = 0x20

func appendPlain(out []byte, word string) []byte {
	first := len(out)
	out = append(append(out, word...), ' ')
	out[first] |= lowerBit
	return out
}

func endWord(out []byte) []byte {
	if out[len(out)-1] == ' ' {
		return out
	}
	return append(out, ' ')
}

func (s *sequence) addASCII(token []byte) {
	for i, c := range token {
		if i > 0 && startsPart(token, i) {
			s.parts = endWord(s.parts)
		}
		if c != '_' {
			s.parts, s.whole = append(s.parts, c|lowerBit), append(s.whole, c|lowerBit)
		}
	}
	s.parts, s.whole = endWord(s.parts), endWord(s.whole)
}

func (s *sequence) addToken(parts []string, isUnspaced bool) bool {
	for i, part := range parts {
		s.parts, s.whole = append(append(s.parts, part...), ' '), append(s.whole, part...)
		if isUnspaced || i == len(parts)-1 {
			s.whole = append(s.whole, ' ')
		}
	}
	return true
}

func (s *sequence) lacks(phrase sequence) bool {
	return !bytes.Contains(s.parts, phrase.parts) && !bytes.Contains(s.whole, phrase.whole)
}

// Phrases are the quoted parts of a search. They are not safe for concurrent use.
type Phrases struct {
	list []sequence
	text sequence
}

func parsePhrases(search string) (p Phrases) {
	for _, match := range quoted().FindAllStringSubmatch(search, maxSearchTerms) {
		var phrase sequence
		if phrase.read(match[1]); len(phrase.whole) > 1 {
			p.list = append(p.list, phrase)
		}
	}
	return p
}

// Terms returns terms that a text with all the phrases must have. There are none if there is no phrase.
func (p *Phrases) Terms() []string {
	var all []string
	for _, phrase := range p.list {
		all = append(all, strings.Fields(string(phrase.whole))...)
	}
	return termsOf(distinctWords(all))
}

// AllIn reports whether some texts, taken as one, have every phrase.
func (p *Phrases) AllIn(texts ...string) bool {
	p.text.read(texts...)
	return !slices.ContainsFunc(p.list, p.text.lacks)
}
