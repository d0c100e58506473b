package server

import (
	"container/list"
	"strconv"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestOldStreamsAreForgottenAndNoneIsResumedWithAGap(t *testing.T) {
	s, ctx := &eventStore{byKey: map[streamKey]*list.Element{}}, t.Context()
	after := func(id string, index int) (all string) {
		for data, err := range s.After(ctx, "session", id, index) {
			if all += string(data); err != nil {
				all += "purged"
			}
		}
		return all
	}
	write := func(id string, events ...string) {
		testkit.OK(t, s.Open(ctx, "session", id))
		for _, data := range events {
			testkit.OK(t, s.Append(ctx, "session", id, []byte(data)))
		}
	}
	write("", "a", "b")
	for i := range 2 * maxStreams {
		write(strconv.Itoa(i), "x", "y")
	}
	write("", "c")
	testkit.Equal(t, len(s.byKey), maxStreams)
	testkit.Equal(t, []string{after("0", -1), after(strconv.Itoa(2*maxStreams-1), 0), after("", 0), after("", 1)}, []string{"purged", "y", "purged", "c"})
	testkit.Equal(t, after("", -1)+after("", 0), "c")
	testkit.OK(t, s.SessionClosed(ctx, "session"))
	testkit.Equal(t, len(s.byKey)+s.bytes, 0)
}
