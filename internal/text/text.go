// Package text shortens text for readers with little room, and says so where it does.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Head keeps the first limit bytes of s, and marks what it left out.
func Head(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	end := runeStart(s, limit)
	return fmt.Sprintf("%s… [%d more bytes]", s[:end], len(s)-end)
}

// Tail keeps about the last limit bytes of s, and marks what it left out.
func Tail(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	start := runeStart(s, len(s)-limit)
	return fmt.Sprintf("[%d earlier bytes] …%s", start, s[start:])
}

// Line returns the first line of s that is not blank, in at most limit bytes and an ellipsis.
func Line(s string, limit int) string {
	s, _, _ = strings.Cut(strings.TrimSpace(s), "\n")
	if s = strings.TrimSpace(s); len(s) > limit {
		return s[:runeStart(s, limit)] + "…"
	}
	return s
}

// LastLine is Line for the last line of s, which is where programs usually say what went wrong.
func LastLine(s string, limit int) string {
	s = strings.TrimSpace(s)
	return Line(s[strings.LastIndexByte(s, '\n')+1:], limit)
}

func runeStart(s string, i int) int {
	for n := 1; n < utf8.UTFMax && i > 0 && !utf8.RuneStart(s[i]); n++ {
		i--
	}
	return i
}

// Fence sets s off in a Markdown fence longer than any inside it, so that it cannot pass for a prompt's own words.
func Fence(s string) string {
	fence := "```"
	for strings.Contains(s, fence) {
		fence += fence
	}
	return fence + "\n" + s + "\n" + fence
}

// Plain removes control characters other than line breaks and tabs, so that another's text cannot drive a terminal.
func Plain(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, s)
}
