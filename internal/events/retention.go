package events

import (
	"context"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
)

// Expired returns a batch of the oldest events before a time. It never includes the newest event, from which numbering continues.
func Expired(tx *store.Tx, before time.Time) ([]Event, error) {
	last, err := LastSeq(tx)
	if err != nil {
		return nil, err
	}
	if oldest, err := store.First(Since(tx, 0, 1)); err != nil || !oldest.At.Before(before) {
		return nil, err
	}
	list, err := Since(tx, 0, batchSize)
	if kept := slices.IndexFunc(list, func(e Event) bool { return e.Seq == last || !e.At.Before(before) }); kept >= 0 {
		list = list[:kept]
	}
	return list, err
}

// DeleteThrough deletes the events up to seq.
func DeleteThrough(tx *store.Tx, seq int64) error {
	previous, err := lastDeleted(tx)
	if err != nil || seq <= previous {
		return err
	}
	if err := tx.Exec("DELETE FROM events WHERE seq <= ?", seq); err != nil {
		return fault.Wrap(err, "cannot delete old events")
	}
	return store.AddToCounter(tx, "events.dropped", seq-previous)
}

func lastDeleted(tx *store.Tx) (int64, error) {
	counters, err := store.Counters(tx, "events.")
	return counters["dropped"], err
}

// CheckRetained returns an error if any event after seq has been deleted, so that a reader never misses events silently.
func CheckRetained(tx *store.Tx, seq int64) error {
	last, err := lastDeleted(tx)
	if err == nil && seq < last {
		return fault.New(fault.Conflict, "the events up to %d are older than orchestrator.retention, and are gone; read the state anew, and go on with since %[1]d or later", last)
	}
	return err
}

// CheckRetained is the function of that name, in its own transaction.
func (b *Bus) CheckRetained(ctx context.Context, seq int64) error {
	return b.db.Read(ctx, func(tx *store.Tx) error { return CheckRetained(tx, seq) })
}
