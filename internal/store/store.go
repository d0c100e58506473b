// Package store keeps the daemon's state in SQLite or PostgreSQL.
//
// All writes pass through one goroutine, which commits whatever has gathered
// while the last commit was reaching the disk. So a write is serial with every
// other, is durable when it returns, and shares the cost of its fsync. Reads
// run on their own connections and see one snapshot each.
//
// Queries are written once, with ? placeholders, for both databases. On PostgreSQL
// the writers of several daemons take turns by a lock, and tell the time by the server's clock.
//
// Start at DB.Write and DB.Read, and at Rows for what a Tx can ask. The tables are in migrations/,
// and each one's SQL is in the package that owns its records.
package store

import (
	"context"
	"database/sql"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
)

// DB is an open store.
type DB struct {
	// server is nil for SQLite, and files and aside for the other.
	server  *server
	writer  *sql.DB
	readers *sql.DB

	// writing and memo are the write loop's. reading holds the sessions that no snapshot is using.
	writing *session
	memo    memo
	reading chan *session
	aside   *session
	files   *files
	// commits rises before each commit that changes anything, and again after it.
	commits atomic.Uint64

	queue chan *write
	// living ends at Close, and loops with it.
	living context.Context
	end    context.CancelFunc
	loops  sync.WaitGroup

	mu      sync.Mutex // guards the fields below
	changed chan struct{}
	// refusal is why the disk last refused a write, until it has taken another.
	refusal error
	told    []any
	untold  bool
}

// open calls ready with the format of the database, which is 0 for a new one, unless that is newer than this build.
func open(ctx context.Context, s *server, writer, readers *sql.DB, ready func(db *DB, format int) error) (*DB, error) {
	db := &DB{server: s, writer: writer, readers: readers, queue: make(chan *write), changed: make(chan struct{})}
	format, err := db.format(ctx, writer)
	if err == nil {
		err = ready(db, format)
	}
	if err != nil {
		return nil, errors.Join(s.explain(err), readers.Close(), writer.Close())
	}
	db.readers.SetMaxIdleConns(0) // sessions keep their own connections, and give back only those that are no good
	db.writing, db.memo = &session{pool: db.writer, server: s}, memo{}
	db.writer.SetMaxIdleConns(0)
	db.reading = make(chan *session, min(max(4, runtime.GOMAXPROCS(0)), maxReaders))
	for range cap(db.reading) {
		db.reading <- &session{pool: db.readers, server: s, memo: memo{}}
	}
	if db.files != nil { // the writer connects now, so that there is a log to know again
		if err := db.writing.begin("BEGIN IMMEDIATE", "ROLLBACK"); err != nil {
			return nil, errors.Join(err, db.readers.Close(), db.writer.Close())
		}
		_ = db.files.check(db.writing) // which has nothing to compare with yet
	}
	db.living, db.end = context.WithCancel(context.Background())
	db.loops.Go(db.writeLoop)
	return db, nil
}

// maxReaders keeps a daemon on a large machine from using up a server's connections.
const maxReaders = 16

// Close finishes the commit in progress and closes the database.
func (db *DB) Close() error {
	db.end()
	if db.Shared() { // the server may never answer, and the listener is no longer there to find that out
		defer time.AfterFunc(answerTime, func() { db.server.found(context.Canceled) }).Stop()
	}
	db.loops.Wait()
	for range cap(db.reading) {
		(<-db.reading).close()
	}
	if db.aside != nil {
		db.aside.close()
	}
	return errors.Join(db.readers.Close(), db.writer.Close())
}

// Read runs fn on a snapshot that holds every write acknowledged so far.
func (db *DB) Read(ctx context.Context, fn func(*Tx) error) error {
	var s *session
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case s = <-db.reading:
	case <-ctx.Done():
		return ctx.Err()
	case <-db.living.Done():
		return fault.New(fault.Unavailable, fault.Stopping)
	}
	defer func() { db.reading <- s }()
	begin := "BEGIN"
	if db.Shared() {
		begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	}
	if err := s.begin(begin); err != nil {
		return err
	}
	defer s.rollback()
	at := db.commits.Load()
	tx := &Tx{Now: db.Now(), session: s, memo: s.memo, room: maxRead}
	if db.Shared() || at != s.memoAt || at%2 == 1 {
		clear(s.memo)
	} else { // SQLite takes the snapshot at the first query
		tx.inherited = func() bool { return tx.began && db.commits.Load() == at }
	}
	s.memoAt = at
	return fn(tx)
}

// Changed returns a channel that is closed by the next commit that changes anything. Take it before reading, and no commit is missed.
// On a shared store it is also closed when another daemon may have added events.
func (db *DB) Changed() <-chan struct{} {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.changed
}

func (db *DB) signal() {
	db.mu.Lock()
	defer db.mu.Unlock()
	close(db.changed)
	db.changed = make(chan struct{})
}

// Told returns, in order, what Tx.Append has committed since the last call. If whole is false, that is not all, and the table must be read.
func (db *DB) Told() (records []any, whole bool) {
	db.mu.Lock()
	defer db.mu.Unlock()
	records, whole = db.told, !db.untold && !db.Shared()
	db.told, db.untold = nil, false
	return records, whole
}

// Refusal returns why the disk refused a write, unless it has taken one since.
func (db *DB) Refusal() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.refusal
}

// View is Read for a function with a result.
func View[T any](ctx context.Context, db *DB, fn func(*Tx) (T, error)) (result T, err error) {
	err = db.Read(ctx, func(tx *Tx) (err error) {
		result, err = fn(tx)
		return err
	})
	return result, err
}

// Update is Write for a function with a result.
func Update[T any](ctx context.Context, db *DB, fn func(*Tx) (T, error)) (result T, err error) {
	err = db.Write(ctx, func(tx *Tx) (err error) {
		result, err = fn(tx)
		return err
	})
	return result, err
}
