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
	"net/url"
	"os"
	"runtime"
	"sync"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // registers "pgx"
	_ "github.com/mattn/go-sqlite3"    // registers "sqlite3"
)

// DB is an open store.
type DB struct {
	postgres bool
	writer   *sql.DB
	readers  *sql.DB

	queue   chan *write
	closing chan struct{}
	closed  chan struct{}

	mu      sync.Mutex // guards changed
	changed chan struct{}
}

// OpenSQLite opens the database file at path, creating and migrating it as needed.
func OpenSQLite(ctx context.Context, path string) (*DB, error) {
	return open(ctx, "sqlite3", sqliteDSN(path), sqliteDSN(path)+"&_query_only=on")
}

func sqliteDSN(path string) string {
	return (&url.URL{Scheme: "file", Path: path}).String() + "?_journal_mode=WAL&_synchronous=FULL&_foreign_keys=on&_busy_timeout=10000&_stmt_cache_size=128"
}

// OpenReadOnly opens a database file that a daemon has made, without changing or migrating it.
func OpenReadOnly(ctx context.Context, path string) (*DB, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	return open(ctx, "sqlite3", sqliteDSN(path)+"&_query_only=on", sqliteDSN(path)+"&_query_only=on")
}

// Check looks for damage in all of a SQLite store.
func (db *DB) Check(ctx context.Context) error {
	verdict, err := View(ctx, db, func(tx *Tx) (string, error) { return Value[string](tx, "PRAGMA quick_check(1)") })
	if err == nil && verdict != "ok" {
		return errors.New(verdict)
	}
	return err
}

// OpenPostgres opens the database at a postgres:// URL, migrating it as needed.
func OpenPostgres(ctx context.Context, address string) (*DB, error) {
	return open(ctx, "pgx", address, address)
}

func open(ctx context.Context, driver, writerDSN, readerDSN string) (*DB, error) {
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
	if err = db.migrate(ctx); err == nil {
		db.readers, err = sql.Open(driver, readerDSN)
	}
	if err != nil {
		return nil, errors.Join(err, db.writer.Close())
	}
	db.writer.SetMaxOpenConns(1)
	connections := max(4, runtime.GOMAXPROCS(0))
	db.readers.SetMaxOpenConns(connections)
	db.readers.SetMaxIdleConns(connections)
	go db.writeLoop()
	return db, nil
}

// Close finishes the commit in progress and closes the database.
func (db *DB) Close() error {
	close(db.closing)
	<-db.closed
	return errors.Join(db.readers.Close(), db.writer.Close())
}

// Read runs fn on a snapshot that holds every write acknowledged so far.
func (db *DB) Read(ctx context.Context, fn func(*Tx) error) error {
	conn, err := db.readers.Conn(ctx)
	if err != nil {
		return fmt.Errorf("reading the store: %w", err)
	}
	defer conn.Close()
	tx := &Tx{Now: now(), conn: conn, postgres: db.postgres}
	begin := "BEGIN"
	if db.postgres {
		begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	}
	if err := tx.Exec(begin); err != nil {
		return err
	}
	defer tx.rollback()
	return fn(tx)
}

// Changed returns a channel that is closed by the next commit. Take it before reading, and no commit is missed.
func (db *DB) Changed() <-chan struct{} {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.changed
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
