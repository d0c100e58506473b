// Package text prepares text for a person or a model to read.
//
// Head, Tail, FirstLine and Buffer truncate it, and mark the cut. StripControls and Fence keep untrusted
// text from controlling a terminal or a prompt. Nearest suggests a correction for a typo.
package text

import (
	"fmt"
	"regexp"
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

// FirstLine returns the first line of s that is not blank, in at most limit bytes and an ellipsis.
func FirstLine(s string, limit int) string {
	s, _, _ = strings.Cut(strings.TrimSpace(s), "\n")
	if s = strings.TrimSpace(s); len(s) > limit {
		return s[:runeStart(s, limit)] + "…"
	}
	return s
}

// LastLine is FirstLine for the last line of s, which is where programs usually say what went wrong.
func LastLine(s string, limit int) string {
	s = strings.TrimSpace(s)
	return FirstLine(s[strings.LastIndexByte(s, '\n')+1:], limit)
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

// escapeSequence matches a terminal instruction, such as a colour or a title, within one line.
var escapeSequence = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\))`)

// IsUnsafeControl reports whether a character can control a terminal, or reorder the text around it.
func IsUnsafeControl(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || r >= '\u202a' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069'
}

// StripControls removes escape sequences and unsafe control characters from untrusted text.
func StripControls(s string) string {
	if strings.Contains(s, "\x1b") {
		s = escapeSequence.ReplaceAllString(s, "")
	}
	plain := 0 // which is often all of a long log
	for plain < len(s) && (s[plain] >= ' ' && s[plain] <= '~' || s[plain] == '\n') {
		plain++
	}
	return s[:plain] + strings.Map(func(r rune) rune {
		if IsUnsafeControl(r) {
			return -1
		}
		return r
	}, s[plain:])
}
