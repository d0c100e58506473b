// Package store keeps the daemon's state in SQLite or PostgreSQL.
//
// All writes pass through one goroutine, which commits whatever has gathered
// while the last commit was reaching the disk. So a write is serial with every
// other, is durable when it returns, and shares the cost of its fsync. Reads
// run on their own connections and see one snapshot each.
//
// Queries are written once, with ? placeholders, for both databases.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // registers "pgx"

	"github.com/claudeflow/claude-flow/internal/fault"
)

// DB is an open store.
type DB struct {
	postgres bool
	writer   *sql.DB
	readers  *sql.DB

	// writing and memo are the write loop's. reading holds the sessions that no snapshot is using.
	writing *session
	memo    memo
	reading chan *session
	files   *files
	// commits rises before each commit that changes anything, and again after it.
	commits atomic.Uint64

	queue   chan *write
	closing chan struct{}
	closed  chan struct{}

	mu      sync.Mutex // guards the fields below
	changed chan struct{}
	// refusal is why the disk last refused a write, until it has taken another.
	refusal error
	told    []any
	untold  bool
}

// OpenPostgres opens the database at a postgres:// URL, migrating it as needed.
func OpenPostgres(ctx context.Context, address string) (*DB, error) {
	return open(ctx, "pgx", address, address, func(db *DB, format int) error { return db.migrate(ctx, format) })
}

// open calls ready with the format of the database, which is 0 for a new one, unless that is newer than this build.
func open(ctx context.Context, driver, writerDSN, readerDSN string, ready func(db *DB, format int) error) (*DB, error) {
	db := &DB{
		postgres: driver == "pgx",
		queue:    make(chan *write),
		closing:  make(chan struct{}),
		closed:   make(chan struct{}),
		changed:  make(chan struct{}),
	}
	var err error
	if db.writer, err = sql.Open(driver, writerDSN); err != nil {
		return nil, err
	}
	format, err := db.format(ctx)
	if err == nil {
		err = ready(db, format)
	}
	if err == nil {
		db.readers, err = sql.Open(driver, readerDSN)
	}
	if err != nil {
		return nil, errors.Join(explain(err), db.writer.Close())
	}
	db.readers.SetMaxIdleConns(0) // sessions keep their own connections, and give back only those that are no good
	db.writing, db.memo = &session{pool: db.writer, postgres: db.postgres}, memo{}
	db.writer.SetMaxIdleConns(0)
	db.reading = make(chan *session, max(4, runtime.GOMAXPROCS(0)))
	for range cap(db.reading) {
		db.reading <- &session{pool: db.readers, postgres: db.postgres, memo: memo{}}
	}
	if db.files != nil { // the writer connects now, so that there is a log to know again
		if err := db.writing.begin("BEGIN IMMEDIATE", "ROLLBACK"); err != nil {
			return nil, errors.Join(err, db.readers.Close(), db.writer.Close())
		}
		_ = db.files.check(db.writing) // which has nothing to compare with yet
	}
	go db.writeLoop()
	return db, nil
}

// Close finishes the commit in progress and closes the database.
func (db *DB) Close() error {
	close(db.closing)
	<-db.closed
	for range cap(db.reading) {
		(<-db.reading).close()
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
	case <-db.closing:
		return fault.New(fault.Unavailable, fault.Stopping)
	}
	defer func() { db.reading <- s }()
	begin := "BEGIN"
	if db.postgres {
		begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	}
	if err := s.begin(begin); err != nil {
		return fmt.Errorf("reading the store: %w", err)
	}
	defer s.rollback()
	at := db.commits.Load()
	tx := &Tx{Now: now(), session: s, memo: s.memo, room: maxRead}
	if db.postgres || at != s.memoAt || at%2 == 1 {
		clear(s.memo)
	} else { // SQLite takes the snapshot at the first query
		tx.inherited = func() bool { return tx.began && db.commits.Load() == at }
	}
	s.memoAt = at
	return fn(tx)
}

// Changed returns a channel that is closed by the next commit that changes anything. Take it before reading, and no commit is missed.
func (db *DB) Changed() <-chan struct{} {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.changed
}

// Told returns, in order, what Tx.Append has committed since the last call. If whole is false, that is not all, and the table must be read.
func (db *DB) Told() (records []any, whole bool) {
	db.mu.Lock()
	defer db.mu.Unlock()
	records, whole = db.told, !db.untold && !db.postgres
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

// now is rounded to what the time columns hold, so a record and its row agree.
func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
