package maintenance_test

import (
	"context"
	"sync"
	"testing"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func newBus(t *testing.T, db *store.DB) *events.Bus {
	t.Helper()
	bus, err := events.NewBus(t.Context(), db, zap.NewNop())
	testkit.OK(t, err)
	t.Cleanup(bus.Close)
	return bus
}

// runUntilCleanup runs a service for the rest of the test.
func runUntilCleanup(t *testing.T, run func(context.Context)) {
	var running sync.WaitGroup
	running.Go(func() { run(t.Context()) })
	t.Cleanup(running.Wait)
}

func appendEvent(t *testing.T, db *store.DB, eventType, subject string) {
	t.Helper()
	testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) error { return events.Append(tx, eventType, subject, struct{}{}) }))
}

// eventTypes returns the type of each event that is kept, oldest first.
func eventTypes(t *testing.T, db *store.DB) (types []string) {
	t.Helper()
	list, err := store.View(t.Context(), db, func(tx *store.Tx) ([]events.Event, error) { return events.Since(tx, 0, 10_000) })
	testkit.OK(t, err)
	for _, e := range list {
		types = append(types, e.Type)
	}
	return types
}
