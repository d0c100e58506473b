package store

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"

	"github.com/claudeflow/claude-flow/internal/fault"
)

// maxGroup bounds how long the first write of a group waits for the others.
const maxGroup = 256

// maxAppended bounds the records kept for DB.TakeAppended.
const maxAppended = 4096

type writeRequest struct {
	fn, hook func(*Tx) error
	err      error
	done     chan struct{}
}

type writeHookKey struct{}

// WithWriteHook returns a context whose writes also run hook, after their own work and in the same transaction.
func WithWriteHook(ctx context.Context, hook func(*Tx) error) context.Context {
	return context.WithValue(ctx, writeHookKey{}, hook)
}

// Write runs fn in a transaction, and returns once that is on disk. If fn
// fails, nothing it did is kept. Every other write waits for fn, so it must not
// start a process, use the network or block.
//
// Cancelling ctx only abandons the wait in the queue. Statements never run under
// it, since SQLite would roll back the whole group with them.
func (db *DB) Write(ctx context.Context, fn func(*Tx) error) error {
	w := &writeRequest{fn: fn, done: make(chan struct{})}
	w.hook, _ = ctx.Value(writeHookKey{}).(func(*Tx) error)
	select {
	case db.queue <- w:
		<-w.done
		return w.err
	case <-ctx.Done():
		return ctx.Err()
	case <-db.lifetime.Done():
		return fault.New(fault.Unavailable, "the daemon is stopping; nothing was written")
	}
}

func (db *DB) writeLoop() {
	defer db.writeSession.close()
	for {
		select {
		case first := <-db.queue:
			db.runGroup(db.collectGroup(first))
		case <-db.lifetime.Done():
			return
		}
	}
}

func (db *DB) collectGroup(first *writeRequest) []*writeRequest {
	group := []*writeRequest{first}
	for len(group) < maxGroup {
		select {
		case w := <-db.queue:
			group = append(group, w)
		default:
			return group
		}
	}
	return group
}

func (db *DB) runGroup(group []*writeRequest) {
	groupTx := &Tx{session: db.writeSession, cache: db.cache, groupCounts: map[string]int64{}}
	err := db.commit(groupTx, group)
	if err != nil && (!db.Shared() || !fault.Is(err, fault.Unavailable)) {
		err = fault.New(fault.Unavailable, "the store could not save the change: %v", db.server.translate(err))
	}
	if groupTx.wrote || err != nil {
		db.mu.Lock()
		if err == nil && len(db.appended)+len(groupTx.appended) <= maxAppended {
			db.appended = append(db.appended, groupTx.appended...)
		} else {
			db.appended, db.appendedLost = nil, true
		}
		db.writeErr = err
		close(db.changed)
		db.changed = make(chan struct{})
		db.mu.Unlock()
	}
	if err == nil {
		for _, value := range groupTx.observed {
			db.Observer(value)
		}
	}
	for _, w := range group {
		w.err = cmp.Or(err, w.err)
		close(w.done)
	}
}

// commit runs each write under its own savepoint. It fails only when the whole group is lost.
func (db *DB) commit(groupTx *Tx, group []*writeRequest) (err error) {
	s := db.writeSession
	begin := []string{"BEGIN IMMEDIATE"}
	if db.Shared() {
		begin = []string{"BEGIN", takeWriteLock}
		clear(db.cache) // another daemon may have written
	}
	if err := db.guard.check(s); err != nil {
		return err
	}
	if err := s.begin(begin...); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			clear(db.cache)
			s.rollback()
		}
	}()
	for _, w := range group {
		if err := s.run("SAVEPOINT one"); err != nil {
			return err
		}
		tx := &Tx{Now: db.Now(), session: s, cache: db.cache, groupCounts: groupTx.groupCounts, observer: db.Observer}
		w.err = w.run(tx)
		if w.err == nil {
			groupTx.merge(tx)
		} else {
			clear(db.cache)
			if s.run("ROLLBACK TO one") != nil {
				return w.err // the database dropped the whole transaction, as it does when the disk is full
			}
		}
		if err := s.run("RELEASE one"); err != nil {
			return err
		}
	}
	if err := flushCounters(groupTx); err != nil {
		return err
	}
	if groupTx.wrote {
		db.commits.Add(1)
		defer db.commits.Add(1)
	}
	if db.Shared() && groupTx.notify {
		if err := s.run("SELECT pg_notify(" + channel + ", '')"); err != nil {
			return err
		}
	}
	err = s.run("COMMIT")
	if db.Shared() && fault.Is(err, fault.Unavailable) {
		return fault.New(fault.Unavailable, "%v; that was as the change was being saved, so look whether it was before you repeat it", err)
	}
	return err
}

func (tx *Tx) merge(write *Tx) {
	tx.wrote = tx.wrote || write.wrote
	tx.notify = tx.notify || write.notify
	tx.appended = append(tx.appended, write.appended...)
	tx.observed = append(tx.observed, write.observed...)
	for _, c := range write.counts {
		tx.groupCounts[c.name] += c.value
	}
}

func (w *writeRequest) run(tx *Tx) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic in a transaction: %v\n%s", r, debug.Stack())
		}
	}()
	if err := tx.outcome(w.fn(tx)); err != nil || w.hook == nil {
		return err
	}
	return w.hook(tx)
}
