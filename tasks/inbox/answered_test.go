package inbox_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/inbox"
)

func TestTheNewestAnswerComesFirst(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		var first, second, pending inbox.Row
		for _, r := range []*inbox.Row{&first, &second, &pending} {
			testkit.OK(t, inbox.Insert(tx, r))
		}
		first.DecidedAt = tx.Now.Add(time.Minute)
		testkit.OK(t, first.Close(tx, inbox.Allowed, "me", ""))
		testkit.OK(t, second.Close(tx, inbox.Denied, "me", ""))
		for offset, want := range []string{first.ID, second.ID} {
			list, total, err := inbox.Answered(tx, store.Page{Limit: 1, Offset: offset})
			testkit.OK(t, err)
			testkit.Equal(t, fmt.Sprint(total, len(list), list[0].ID), fmt.Sprint(2, 1, want))
		}
	})
}
