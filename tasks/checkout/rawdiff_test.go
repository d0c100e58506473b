package checkout

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestARawDiffIsReadWithMergesAndOddNames(t *testing.T) {
	fields := []string{
		"c1", "\n:000000 100644 0 a A", ":name",
		"c2",
		"c3", "::100644 100644 100755 a b c MM", "\nline", ":100644 000000 d 0 D", "gone",
		":100644 1006",
	}
	diffs := parseRawDiffs(fields)
	testkit.Equal(t, diffs, []rawDiff{
		{"c1", []FileChange{{":name", FileVersion{noMode, "0"}, FileVersion{"100644", "a"}}}},
		{header: "c2"},
		{"c3", []FileChange{
			{"\nline", FileVersion{"100644", "a"}, FileVersion{"100755", "c"}},
			{"gone", FileVersion{"100644", "d"}, FileVersion{noMode, "0"}},
		}},
	})
	testkit.Equal(t, parseRawFiles(fields[1:3]), diffs[0].files)
}
