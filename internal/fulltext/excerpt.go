package fulltext

import (
	"iter"
	"unicode/utf8"

	"github.com/claudeflow/claude-flow/internal/text"
)

// Excerpt cuts a text to about limit bytes that hold the most words of the search, and marks what it left out.
// Those are the first bytes, unless later ones hold more. Mask secrets first, since a cut may split one.
func (s Search) Excerpt(content string, limit int) string {
	if len(content) <= limit || len(s.Words) == 0 {
		return text.Head(content, limit)
	}
	var (
		start, most int
		in          = window{counts: map[matchKind]int{}}
	)
	for m := range s.matches(content) {
		in.add(m)
		from := 0
		if m.end > limit {
			in.dropBefore(m.end - limit*3/4)
			from = max(0, in.matches[0].start-limit/4) // so that the first match has some words before it
		}
		if in.score > most {
			start, most = from, in.score
		}
		if most >= exactScore*len(s.Words) {
			break
		}
	}
	for start > 0 && !utf8.RuneStart(content[start]) {
		start--
	}
	if start == 0 {
		return text.Head(content, limit)
	}
	return "…" + text.Head(content[start:], limit)
}

// What a word of the search adds to an excerpt's score.
const exactScore, variantScore = 2, 1

// matchKind is which word of a search matched, and how well.
type matchKind struct{ word, score int }

type match struct {
	matchKind
	start, end int
}

// window holds consecutive matches. Its score counts each word once, by its best match.
type window struct {
	matches []match
	counts  map[matchKind]int
	score   int
}

func (w *window) add(m match) {
	w.matches = append(w.matches, m)
	w.count(m.matchKind, 1)
}

// dropBefore drops the matches that start before an offset, but never the last.
func (w *window) dropBefore(offset int) {
	for len(w.matches) > 1 && w.matches[0].start < offset {
		w.count(w.matches[0].matchKind, -1)
		w.matches = w.matches[1:]
	}
}

func (w *window) count(kind matchKind, delta int) {
	w.score -= w.best(kind.word)
	w.counts[kind] += delta
	w.score += w.best(kind.word)
}

func (w *window) best(word int) int {
	if w.counts[matchKind{word, exactScore}] > 0 {
		return exactScore
	}
	return variantScore * min(1, w.counts[matchKind{word, variantScore}])
}

// maxRun is the most bytes that are taken as one word, so that a match can be placed in a script with no spaces.
const maxRun = 96

// runs yields where each run of a text's letters starts and ends.
func runs(content string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		start := -1
		for i, r := range content {
			if start >= 0 && (!inWord(r) || i-start >= maxRun) {
				if !yield(start, i) {
					return
				}
				start = -1
			}
			if start < 0 && inWord(r) {
				start = i
			}
		}
		if start >= 0 {
			yield(start, len(content))
		}
	}
}

func (s Search) matches(content string) iter.Seq[match] {
	return func(yield func(match) bool) {
		known := map[string][]matchKind{} // since stemming is slow, and words repeat
		for start, end := range runs(content) {
			run := content[start:end]
			kinds, seen := known[run]
			if !seen {
				kinds = s.matchesIn(run)
				known[run] = kinds
			}
			for _, kind := range kinds {
				if !yield(match{kind, start, end}) {
					return
				}
			}
		}
	}
}

func (s Search) matchesIn(run string) (kinds []matchKind) {
	for _, word := range words(run, false) {
		term := stem(word)
		for i, w := range s.Words {
			if term == w.Term {
				kinds = append(kinds, matchKind{i, exactScore})
			} else if w.HasVariant(term) {
				kinds = append(kinds, matchKind{i, variantScore})
			}
		}
	}
	return kinds
}
