package text_test

import (
	"slices"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/internal/text"
)

func TestTruncationIsMarkedAndKeepsCharactersWhole(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{text.Head("abc", 3), "abc"},
		{text.Head("abcdef", 2), "ab… [4 more bytes]"},
		{text.Head("aé€", 4), "aé… [3 more bytes]"},
		{text.Tail("abc", 3), "abc"},
		{text.Tail("abcdef", 2), "[4 earlier bytes] …ef"},
		{text.Tail("aé€", 2), "[3 earlier bytes] …€"},
		{text.FirstLine("\n  first \r\nsecond", 80), "first"},
		{text.FirstLine("ééé", 3), "é…"},
		{text.LastLine("first\n last \n\n", 80), "last"},
		{text.LastLine("", 80), ""},
	} {
		testkit.Equal(t, c.got, c.want)
	}
}

func TestFenceIsLongerThanAnyInItsText(t *testing.T) {
	testkit.Equal(t, text.Fence("a"), "```\na\n```")
	testkit.Equal(t, text.Fence("````\nb"), "``````\n````\nb\n``````")
}

func TestTerminalControlsAreStripped(t *testing.T) {
	for input, want := range map[string]string{
		"a\tb\né":                 "a\tb\né",
		"\x1b[1;31mred\x1b[0m":    "red",
		"\x1b]0;title\aafter":     "after",
		"\x1b]8;;link\x1b\\after": "after",
		"\x1b]0;open\nnext\a":     "]0;open\nnext",
		"a\rb\bc\u009bd":          "abcd",
		"a\u202eb\u2066c":         "abc",
	} {
		testkit.Equal(t, text.StripControls(input), want)
	}
}

func TestNearestSuggestsOnlyLikelyTypos(t *testing.T) {
	candidates := []string{"status", "stop", "step", "maxSessions"}
	for word, want := range map[string]string{
		"STATUS": "status", "stauts": "status", "sotp": "stop", "maxsesion": "maxSessions",
		"stap": "step", // a tie goes to the first in the alphabet
		"shot": "", "maxse": "", "": "",
	} {
		testkit.Equal(t, text.Nearest(word, slices.Values(candidates)), want)
	}
}

func TestBufferKeepsBothEndsWhateverTheWriteSize(t *testing.T) {
	for input, want := range map[string]string{
		"abcdef":                     "abcdef",
		"abcdefg":                    "abc\n… [1 bytes left out] …\nefg",
		"abcdefghijklmnopqrstuvwxyz": "abc\n… [20 bytes left out] …\nxyz",
	} {
		for size := 1; size <= len(input); size++ {
			buffer := text.NewBuffer(6)
			for chunk := range slices.Chunk([]byte(input), size) {
				_, err := buffer.Write(chunk)
				testkit.OK(t, err)
			}
			testkit.Equal(t, buffer.String(), want)
			testkit.Equal(t, buffer.Truncated(), want != input)
		}
	}
}
