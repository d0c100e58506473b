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

// maxTold bounds what is kept for DB.Told.
const maxTold = 4096

type write struct {
	fn, rider func(*Tx) error
	err       error
	done      chan struct{}
}

type riderKey struct{}

// WithRider returns a context whose writes also run rider, after their own work and in the same transaction.
func WithRider(ctx context.Context, rider func(*Tx) error) context.Context {
	return context.WithValue(ctx, riderKey{}, rider)
}

// Write runs fn in a transaction, and returns once that is on disk. If fn
// fails, nothing it did is kept. Every other write waits for fn, so it must not
// start a process, use the network or block.
//
// Cancelling ctx only gives up the wait for a turn. Statements never run under
// it, since SQLite would roll back the whole group with them.
func (db *DB) Write(ctx context.Context, fn func(*Tx) error) error {
	w := &write{fn: fn, done: make(chan struct{})}
	w.rider, _ = ctx.Value(riderKey{}).(func(*Tx) error)
	select {
	case db.queue <- w:
		<-w.done
		return w.err
	case <-ctx.Done():
		return ctx.Err()
	case <-db.living.Done():
		return fault.New(fault.Unavailable, "the daemon is stopping; nothing was written")
	}
}

func (db *DB) writeLoop() {
	defer db.writing.close()
	for {
		select {
		case first := <-db.queue:
			db.serve(db.gather(first))
		case <-db.living.Done():
			return
		}
	}
}

func (db *DB) gather(first *write) []*write {
	group := []*write{first}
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

func (db *DB) serve(group []*write) {
	whole := &Tx{session: db.writing, memo: db.memo, group: map[string]int64{}}
	err := db.commit(whole, group)
	if err != nil && (!db.Shared() || !fault.Is(err, fault.Unavailable)) {
		err = fault.New(fault.Unavailable, "the store could not save the change: %v", db.server.explain(err))
	}
	if whole.wrote || err != nil {
		db.mu.Lock()
		if err == nil && len(db.told)+len(whole.told) <= maxTold {
			db.told = append(db.told, whole.told...)
		} else {
			db.told, db.untold = nil, true
		}
		close(db.changed)
		db.changed, db.refusal = make(chan struct{}), err
		db.mu.Unlock()
	}
	for _, w := range group {
		w.err = cmp.Or(err, w.err)
		close(w.done)
	}
}

// commit runs each write under its own savepoint. It fails only when the whole group is lost.
func (db *DB) commit(whole *Tx, group []*write) (err error) {
	s, begin := db.writing, []string{"BEGIN IMMEDIATE"}
	if db.Shared() {
		begin = []string{"BEGIN", takeTurn}
		clear(db.memo) // another daemon may have written
	}
	if err := db.files.check(s); err != nil {
		return err
	}
	if err := s.begin(begin...); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			clear(db.memo)
			s.rollback()
		}
	}()
	for _, w := range group {
		if err := s.run("SAVEPOINT one"); err != nil {
			return err
		}
		tx := &Tx{Now: db.Now(), session: s, memo: db.memo, group: whole.group}
		if w.err = w.run(tx); w.err == nil {
			whole.wrote, whole.appended, whole.told = whole.wrote || tx.wrote, whole.appended || tx.appended, append(whole.told, tx.told...)
			for _, c := range tx.counts {
				whole.group[c.name] += c.value
			}
		} else if clear(db.memo); s.run("ROLLBACK TO one") != nil {
			return w.err // the database dropped the whole transaction, as it does when the disk is full
		}
		if err := s.run("RELEASE one"); err != nil {
			return err
		}
	}
	if err := storeCounts(whole); err != nil {
		return err
	}
	if whole.wrote {
		db.commits.Add(1)
		defer db.commits.Add(1)
	}
	if db.Shared() && whole.appended {
		if err := s.run("SELECT pg_notify(" + channel + ", '')"); err != nil {
			return err
		}
	}
	if err = s.run("COMMIT"); db.Shared() && fault.Is(err, fault.Unavailable) {
		return fault.New(fault.Unavailable, "%v; that was as the change was being saved, so look whether it was before you repeat it", err)
	}
	return err
}

func (w *write) run(tx *Tx) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic in a transaction: %v\n%s", r, debug.Stack())
		}
	}()
	if err := tx.outcome(w.fn(tx)); err != nil || w.rider == nil {
		return err
	}
	return w.rider(tx)
}
