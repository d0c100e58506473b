package inbox_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/inbox"
)

func ask(t *testing.T, tx *store.Tx, key string, expiresAt time.Time) *inbox.Row {
	t.Helper()
	r := &inbox.Row{Key: key, PausedIDs: []string{"task"}, Approval: inbox.Approval{TaskID: "task", Arguments: json.RawMessage(`{"secret":1}`), ExpiresAt: expiresAt}}
	testkit.OK(t, inbox.Insert(tx, r))
	return r
}

func TestAKeyCoversTheExactArguments(t *testing.T) {
	key := func(asker, subject, arguments string) string {
		return inbox.KeyOf(asker, subject, json.RawMessage(arguments))
	}
	want := key("a", "tool", `{"x":1,"y":9007199254740992}`)
	testkit.Equal(t, key("a", "tool", `{ "y": 9007199254740992, "x": 1 }`), want)
	testkit.Equal(t, slices.Contains([]string{
		key("b", "tool", `{"x":1,"y":9007199254740992}`), key("a", "other", `{"x":1,"y":9007199254740992}`), key("a", "tool", `{"x":1,"y":9007199254740993}`),
	}, want), false)
}

func TestAnApprovalExpiresOnTimeEvenBeforeASweep(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		soon, later := ask(t, tx, "soon", tx.Now.Add(time.Minute)), ask(t, tx, "later", tx.Now.Add(time.Hour))
		ask(t, tx, "never", time.Time{})
		testkit.Equal(t, must(inbox.Get(tx, soon.ID)).Status, inbox.Pending)
		tx.Now = soon.ExpiresAt
		testkit.Equal(t, must(inbox.ByKey(tx, "soon")).Status, inbox.Expired)

		testkit.Equal(t, must(inbox.Sweep(tx)).Equal(later.ExpiresAt), true)
		testkit.Has(t, must(inbox.Get(tx, soon.ID)).Refusal(), "expired", "nobody answered in time")
		_, pending, err := inbox.List(tx, inbox.Filter{Status: inbox.Pending})
		testkit.OK(t, err)
		testkit.Equal(t, pending, 2)
	})
}

func TestWithdrawVoidsAllButOneApproval(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		pending, allowed := ask(t, tx, "pending", time.Time{}), ask(t, tx, "allowed", time.Time{})
		ask(t, tx, "kept", time.Time{})
		testkit.OK(t, allowed.Close(tx, inbox.Allowed, "ann", ""))
		testkit.OK(t, inbox.Withdraw(tx, "task", "kept", "the task ended"))
		testkit.Equal(t, must(inbox.Get(tx, pending.ID)).Status, inbox.Expired)
		testkit.Equal(t, must(inbox.Get(tx, allowed.ID)).Status, inbox.Allowed)
		testkit.Equal(t, must(inbox.ByKey(tx, "pending")), nil)
		testkit.Equal(t, must(inbox.ByKey(tx, "allowed")), nil)
		testkit.Equal(t, must(inbox.ByKey(tx, "kept")).Status, inbox.Pending)
	})
}

func TestEventsLeaveOutTheArguments(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		r := ask(t, tx, "k", time.Time{})
		testkit.OK(t, r.Close(tx, inbox.Denied, "ann", ""))
		testkit.Equal(t, r.Refusal(), "ann refused it")
		appended := string(must(json.Marshal(must(events.Since(tx, 0, 10)))))
		testkit.Has(t, appended, "approval:requested", "approval:decided")
		testkit.Lacks(t, appended, "secret")
	})
}

func TestOverlappingWaitsCountOnce(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		start := tx.Now
		for i, wait := range []struct{ from, until time.Duration }{{0, 10}, {5, 15}, {20, 22}} {
			tx.Now = start.Add(wait.from * time.Minute)
			r := ask(t, tx, fmt.Sprint(i), time.Time{})
			tx.Now = start.Add(wait.until * time.Minute)
			testkit.OK(t, r.Close(tx, inbox.Allowed, "ann", ""))
		}
		abandoned := ask(t, tx, "abandoned", time.Time{})
		abandoned.WaitedUntil = tx.Now.Add(time.Minute)
		testkit.OK(t, abandoned.Save(tx))
		tx.Now = start.Add(time.Hour)
		testkit.Equal(t, must(inbox.Waited(tx, "task", start)), 18*time.Minute)
		testkit.Equal(t, must(inbox.Waited(tx, "task", start.Add(12*time.Minute))), 6*time.Minute)
		testkit.Equal(t, must(inbox.Waited(tx, "other", start)), 0)
	})
}

// must returns the result of a call that a test expects to succeed.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
