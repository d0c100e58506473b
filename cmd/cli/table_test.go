package cli

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func sampleTable() *table {
	t := newTable("ID", "NAME", "N")
	t.add(shortID(taskID), "日本語", 1)
	t.add(shortID(""), "a\tb\n\x1b[31mc", 22)
	return t
}

func TestColumnsAlignByDisplayWidth(t *testing.T) {
	stdout, _ := capture(t, sampleTable().print)
	testkit.Equal(t, stdout, joinLines(
		"ID      NAME    N",
		"7QK2MD  日本語  1",
		"-       a b c   22",
	))
}

func TestAPipedListHasTabsAndFullIDs(t *testing.T) {
	stdout, _ := capture(t, func() { sampleTable().list("none") })
	testkit.Equal(t, stdout, joinLines(taskID+"\t日本語\t1", "-\ta b c\t22"))
}

func TestAnEmptyTablePrintsNoResult(t *testing.T) {
	stdout, stderr := capture(t, func() {
		newTable("ID").list("There is none.")
		newTable().section("Servers")
	})
	testkit.Equal(t, stdout, "")
	testkit.Equal(t, stderr, "There is none.\n")
}

func TestTheWidestColumnsAreNarrowedToFit(t *testing.T) {
	rows := [][]cell{{{text: "123456"}, {text: "12345678901234567890"}, {text: "123456789012345678901234567890"}}}
	for maxWidth, want := range map[int][]int{0: {6, 20, 30}, 60: {6, 20, 30}, 55: {6, 20, 25}, 40: {6, 15, 15}, 10: {6, 12, 12}} {
		testkit.Equal(t, newTable().widths(rows, maxWidth), want)
	}
}

func TestTruncationKeepsCharactersWhole(t *testing.T) {
	for s, want := range map[string]string{"abcd": "abcd", "abcde": "abc…", "日本語": "日…", "abe\u0301de": "abe\u0301…"} {
		testkit.Equal(t, truncate(s, 4), want)
	}
}

func TestFurtherPagesAreNoted(t *testing.T) {
	_, stderr := capture(t, func() {
		noteRemaining(store.Page{Offset: 10}, 5, 15)
		noteRemaining(store.Page{Offset: 10}, 5, 18)
	})
	testkit.Equal(t, stderr, "There are 3 more; --limit and --offset reach them.\n")
}
