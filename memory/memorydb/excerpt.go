package memorydb

import (
	"slices"
	"unicode/utf8"

	"github.com/claudeflow/claude-flow/internal/text"
)

// maxExcerptScan is how many bytes of an entry Excerpt looks through, since it stems each word.
const maxExcerptScan = 256 << 10

// Excerpt cuts an entry's content to about limit bytes that hold the most terms of a search, and marks what it left out.
// Those are the first bytes, unless later ones hold more.
func Excerpt(content string, terms []string, limit int) string {
	if len(content) <= limit || len(terms) == 0 {
		return text.Head(content, limit)
	}
	matches := findTerms(content[:min(len(content), maxExcerptScan)], terms)
	start, most := 0, distinctTerms(matches, limit)
	for i, m := range matches {
		if most == len(terms) {
			break
		}
		from := max(0, m.start-limit/4) // so that the match has some words before it
		if n := distinctTerms(matches[i:], from+limit); n > most {
			start, most = from, n
		}
	}
	if start == 0 {
		return text.Head(content, limit)
	}
	for !utf8.RuneStart(content[start]) && start > 0 {
		start--
	}
	return "…" + text.Head(content[start:], limit)
}

type termMatch struct {
	term       string
	start, end int
}

// maxRun is the most bytes that findTerms takes as one word, so that it can place a match in a script with no spaces.
const maxRun = 96

func findTerms(content string, terms []string) (matches []termMatch) {
	for start := 0; start < len(content); {
		end := len(content)
		for i, r := range content[start:] {
			if !inWord(r) || i >= maxRun {
				end = start + i
				break
			}
		}
		if end == start {
			_, size := utf8.DecodeRuneInString(content[start:])
			start += size
			continue
		}
		for _, word := range words(content[start:end], false) {
			if term := stem(word); slices.Contains(terms, term) {
				matches = append(matches, termMatch{term, start, end})
			}
		}
		start = end
	}
	return matches
}

// distinctTerms counts the terms among the matches that end by an offset.
func distinctTerms(matches []termMatch, end int) int {
	seen := map[string]bool{}
	for _, m := range matches {
		if m.end > end {
			break
		}
		seen[m.term] = true
	}
	return len(seen)
}
