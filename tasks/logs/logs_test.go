package logs_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/logs"
)

func readAll(t *testing.T, folder logs.Folder) string {
	t.Helper()
	var all strings.Builder
	for page := (logs.Page{More: true}); page.More; {
		var err error
		page, err = folder.Read(nil, "task", 1, page.Next, 0)
		testkit.OK(t, err)
		if !utf8.ValidString(page.Text) {
			t.Fatalf("the page before offset %d splits a character", page.Next)
		}
		all.WriteString(page.Text)
	}
	return all.String()
}

func TestPagesJoinUpWithoutSplittingCharacters(t *testing.T) {
	folder, written := logs.Folder(t.TempDir()), strings.Repeat("añ€𝄞.", 9000)
	testkit.Equal(t, readAll(t, folder), "")
	w := folder.Writer("task", 1)
	fmt.Fprint(w, written)
	testkit.OK(t, w.Close())
	testkit.Equal(t, readAll(t, folder) == written, true)
}

func TestALongLogKeepsItsBeginningAndItsEnd(t *testing.T) {
	folder := logs.Folder(t.TempDir())
	w := folder.Writer("task", 1)
	for i := range 30 << 10 {
		fmt.Fprintf(w, "%01023d\n", i)
	}
	testkit.OK(t, w.Close())
	head, tail, _ := strings.Cut(readAll(t, folder), "\n… [13631488 bytes left out] …\n")
	testkit.Equal(t, len(head), 8<<20)
	testkit.Equal(t, len(tail), 9<<20)
	page, err := folder.Tail(nil, "task", 1, 2)
	testkit.OK(t, err)
	testkit.Equal(t, page, logs.Page{Text: fmt.Sprintf("%01023d\n%01023d\n", 30<<10-2, 30<<10-1), Next: 30 << 20})
}

func TestALogInTheStoreKeepsBothEndsThoughItCouldNotBeSentInTime(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		away, sending := make(chan struct{}), make(chan struct{})
		send := func(p logs.Piece) error {
			if p.Start == 0 {
				close(sending)
			}
			<-away
			return db.Write(t.Context(), func(tx *store.Tx) error { // twice, as after an answer that was lost
				return errors.Join(logs.Append(tx, "task", 1, p), logs.Append(tx, "task", 1, p))
			})
		}
		var lines []byte
		for i := range 30 << 10 {
			lines = fmt.Appendf(lines, "%01023d\n", i)
		}
		w := logs.NewRelay(0, send)
		fmt.Fprintf(w, "%s", lines[:1<<20])
		<-sending // so the pieces begin at round offsets, however slow the machine
		fmt.Fprintf(w, "%s", lines[1<<20:])
		close(away)
		testkit.OK(t, w.Close())
		w = logs.NewRelay(30<<20, send) // as for its merge
		fmt.Fprint(w, "merged €\n")
		testkit.OK(t, w.Close())

		testkit.OK(t, db.Read(t.Context(), func(tx *store.Tx) error {
			read := func(offset int64) logs.Page {
				page, err := logs.Folder("").Read(tx, "task", 1, offset, 0)
				testkit.OK(t, err)
				return page
			}
			testkit.Equal(t, read(8<<20-3), logs.Page{Text: "91\n", Next: 8 << 20, More: true})
			gap, tail, _ := strings.Cut(read(8<<20).Text, "] …\n")
			left, _ := strconv.Atoi(strings.Trim(gap, "\n… [bytesfolu"))
			testkit.Equal(t, left > 13<<20 && left <= 14<<20, true)
			testkit.Equal(t, tail[:1024], fmt.Sprintf("%01023d\n", 8<<10+left>>10))
			page, err := logs.Folder("").Tail(tx, "task", 1, 2)
			testkit.Equal(t, page, logs.Page{Text: fmt.Sprintf("%01023d\nmerged €\n", 30<<10-1), Next: 30<<20 + 11})
			return err
		}))
	})
}
