package storetest

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// EachTx is Each for a test that runs in one write transaction, and so may set tx.Now to move the clock.
// The test runs on its own goroutine rather than the store's, so it may call t.Fatal.
func EachTx(t *testing.T, test func(t *testing.T, tx *store.Tx)) {
	t.Helper()
	Each(t, func(t *testing.T, db *store.DB) {
		begun, finished, committed := make(chan *store.Tx), make(chan struct{}), make(chan error, 1)
		go func() {
			committed <- db.Write(t.Context(), func(tx *store.Tx) error {
				begun <- tx
				<-finished
				return nil
			})
		}()
		select {
		case err := <-committed:
			t.Fatal(err)
		case tx := <-begun:
			defer func() {
				close(finished)
				testkit.OK(t, <-committed)
			}()
			test(t, tx)
		}
	})
}
