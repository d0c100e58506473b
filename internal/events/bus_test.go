package events_test

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestReadersGetEveryEventOnceAndInOrder(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		if db.Shared() && testing.Short() {
			t.Skip("writes 9,000 events, each a round trip to PostgreSQL")
		}
		bus, err := events.NewBus(t.Context(), db, zap.NewNop())
		testkit.OK(t, err)
		defer bus.Close()
		const writers, each = 9, 1000 // more than the bus keeps in memory
		read := func() {
			next := map[string]int{}
			for seq, seen := int64(0), 0; seen < writers*each; {
				batch, err := bus.Next(t.Context(), seq)
				testkit.OK(t, err)
				for _, e := range batch {
					if e.Seq <= seq || string(e.Data) != strconv.Itoa(next[e.Subject]) {
						t.Fatalf("after event %d came %+v", seq, e)
					}
					seq, seen, next[e.Subject] = e.Seq, seen+1, next[e.Subject]+1
				}
			}
		}
		var writing sync.WaitGroup
		defer writing.Wait()
		for w := range writers {
			writing.Go(func() {
				for first := 0; first < each; first += 50 {
					// An event whose transaction fails must never be seen.
					_ = db.Write(t.Context(), func(tx *store.Tx) error {
						return errors.Join(events.Append(tx, "task:created", "never", -1), errors.New("undone"))
					})
					testkit.Equal(t, db.Write(t.Context(), func(tx *store.Tx) (err error) {
						for i := range 50 {
							err = errors.Join(err, events.Append(tx, "task:created", strconv.Itoa(w), first+i))
						}
						return err
					}), nil)
				}
			})
		}
		read() // as they happen
		read() // and from far behind
	})
}

func TestFilters(t *testing.T) {
	e := events.Event{Type: "task:failed"}
	for patterns, want := range map[string]bool{"": true, "task:*": true, "*:failed": true, "agent:* task:failed": true, "task:completed": false, "none": false} {
		filter := events.Filter(strings.Fields(patterns))
		testkit.Equal(t, filter.Match(e), want)
		testkit.Equal(t, filter.Problems(), nil)
	}
	testkit.Equal(t, len(events.Filter{"tasks:*", "task", "task:["}.Problems()), 3)
}
