package text

import (
	"iter"
	"strings"
)

// Nearest returns the candidate that word is probably a typo of, or "". It ignores case.
func Nearest(word string, candidates iter.Seq[string]) (nearest string) {
	typed := []rune(strings.ToLower(word))
	best := 2
	if len(typed) > 5 {
		best = 3
	}
	for candidate := range candidates {
		if d := editDistance(typed, []rune(strings.ToLower(candidate)), best); d < best || d == best && candidate < nearest {
			nearest, best = candidate, d
		}
	}
	return nearest
}

// editDistance counts insertions, deletions, substitutions and swaps. Beyond limit, it returns some larger number.
func editDistance(a, b []rune, limit int) int {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if len(a) == 0 || len(b) == 0 {
		return len(a) + len(b)
	} else if limit == 0 {
		return 1
	}
	d := min(editDistance(a[1:], b, limit-1), editDistance(a, b[1:], limit-1), editDistance(a[1:], b[1:], limit-1))
	if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
		d = min(d, editDistance(a[2:], b[2:], limit-1))
	}
	return d + 1
}
