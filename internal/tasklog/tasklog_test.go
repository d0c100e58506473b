package tasklog_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/claudeflow/claude-flow/internal/tasklog"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func readAll(t *testing.T, logs tasklog.Folder) string {
	t.Helper()
	var all strings.Builder
	for page := (tasklog.Page{More: true}); page.More; {
		var err error
		page, err = logs.Read(nil, "task", 1, page.Next)
		testkit.OK(t, err)
		if !utf8.ValidString(page.Text) {
			t.Fatalf("the page before offset %d splits a character", page.Next)
		}
		all.WriteString(page.Text)
	}
	return all.String()
}

func TestPagesJoinUpWithoutSplittingCharacters(t *testing.T) {
	logs, written := tasklog.Folder(t.TempDir()), strings.Repeat("añ€𝄞.", 9000)
	testkit.Equal(t, readAll(t, logs), "")
	w := logs.Writer("task", 1)
	fmt.Fprint(w, written)
	testkit.OK(t, w.Close())
	testkit.Equal(t, readAll(t, logs) == written, true)
}

func TestALongLogKeepsItsBeginningAndItsEnd(t *testing.T) {
	logs := tasklog.Folder(t.TempDir())
	w := logs.Writer("task", 1)
	for i := range 30 << 10 {
		fmt.Fprintf(w, "%01023d\n", i)
	}
	testkit.OK(t, w.Close())
	head, tail, _ := strings.Cut(readAll(t, logs), "\n… [13631488 bytes left out] …\n")
	testkit.Equal(t, len(head), 8<<20)
	testkit.Equal(t, len(tail), 9<<20)
	page, err := logs.Tail(nil, "task", 1, 2)
	testkit.OK(t, err)
	testkit.Equal(t, page, tasklog.Page{Text: fmt.Sprintf("%01023d\n%01023d\n", 30<<10-2, 30<<10-1), Next: 30 << 20})
}
