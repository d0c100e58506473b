// Package store keeps the daemon's state in SQLite or PostgreSQL.
//
// All writes pass through one goroutine, which commits as a group the writes that
// queued during the previous commit. So a write is serial with every
// other, is durable when it returns, and shares the cost of its fsync. Reads
// run on their own connections and see one snapshot each.
//
// Queries are written once, with ? placeholders, for both databases. On PostgreSQL
// the writers of several daemons share an advisory lock, and use the server's clock.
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
	// server and lockFree are nil on SQLite, and guard is nil on PostgreSQL.
	server  *pgServer
	writer  *sql.DB
	readers *sql.DB

	// writeSession and cache belong to the write loop. readSessions holds the idle read sessions.
	writeSession *session
	cache        queryCache
	readSessions chan *session
	lockFree     *session
	guard        *fileGuard
	// commits is incremented before and after each commit that changes anything, so it is odd during one.
	commits atomic.Uint64

	// Observer, unless it is nil, gets the values of Tx.Observe that this daemon has committed. Set it before the first write. It must not block.
	Observer func(any)

	queue chan *writeRequest
	// lifetime is cancelled by Close, which stops the loops.
	lifetime context.Context
	cancel   context.CancelFunc
	loops    sync.WaitGroup

	mu      sync.Mutex // guards the fields below
	changed chan struct{}
	// writeErr is why the last commit failed, or nil once another has succeeded.
	writeErr     error
	appended     []any
	appendedLost bool
}

// open calls ready with the database's format, which is 0 for a new one. It fails if the format is newer than this build.
func open(ctx context.Context, s *pgServer, writer, readers *sql.DB, ready func(db *DB, format int) error) (*DB, error) {
	db := &DB{server: s, writer: writer, readers: readers, queue: make(chan *writeRequest), changed: make(chan struct{})}
	format, err := db.readFormat(ctx, writer)
	if err == nil {
		err = ready(db, format)
	}
	if err != nil {
		return nil, errors.Join(s.translate(err), readers.Close(), writer.Close())
	}
	db.readers.SetMaxIdleConns(0) // sessions keep their connections, and return only broken ones
	db.writeSession = &session{pool: db.writer, server: s}
	db.cache = queryCache{}
	db.writer.SetMaxIdleConns(0)
	db.readSessions = make(chan *session, min(max(4, runtime.GOMAXPROCS(0)), maxReaders))
	for range cap(db.readSessions) {
		db.readSessions <- &session{pool: db.readers, server: s, cache: queryCache{}}
	}
	if db.guard != nil { // connect the writer now, so that the write-ahead log exists
		if err := db.writeSession.begin("BEGIN IMMEDIATE", "ROLLBACK"); err != nil {
			return nil, errors.Join(err, db.readers.Close(), db.writer.Close())
		}
		_ = db.guard.check(db.writeSession) // the first check only records the files
	}
	db.lifetime, db.cancel = context.WithCancel(context.Background())
	db.loops.Go(db.writeLoop)
	return db, nil
}

// maxReaders keeps a daemon on a large machine from using up a server's connections.
const maxReaders = 16

// Close finishes the commit in progress and closes the database.
func (db *DB) Close() error {
	db.cancel()
	if db.Shared() { // the server may never answer, and the listener that would detect it is stopping
		defer time.AfterFunc(serverTimeout, func() { db.server.setReachability(context.Canceled) }).Stop()
	}
	db.loops.Wait()
	for range cap(db.readSessions) {
		(<-db.readSessions).close()
	}
	if db.lockFree != nil {
		db.lockFree.close()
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
	case s = <-db.readSessions:
	case <-ctx.Done():
		return ctx.Err()
	case <-db.lifetime.Done():
		return fault.New(fault.Unavailable, fault.Stopping)
	}
	defer func() { db.readSessions <- s }()
	begin := "BEGIN"
	if db.Shared() {
		begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	}
	if err := s.begin(begin); err != nil {
		return err
	}
	defer s.rollback()
	at := db.commits.Load()
	tx := &Tx{Now: db.Now(), session: s, cache: s.cache, readLimit: maxRead}
	if db.Shared() || at != s.cacheAt || at%2 == 1 {
		clear(s.cache)
	} else { // SQLite takes the snapshot at the first query
		tx.cacheValid = func() bool { return tx.queried && db.commits.Load() == at }
	}
	s.cacheAt = at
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

// TakeAppended returns, in order, the records that Tx.Append has committed since the last call.
// If complete is false, some are missing and the caller must read the table.
func (db *DB) TakeAppended() (records []any, complete bool) {
	db.mu.Lock()
	defer db.mu.Unlock()
	records = db.appended
	complete = !db.appendedLost && !db.Shared()
	db.appended, db.appendedLost = nil, false
	return records, complete
}

// LastWriteError returns why the last commit failed, or nil if one has succeeded since.
func (db *DB) LastWriteError() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.writeErr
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
