package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	// takeWriteLock serializes writers as SQLite does, so that event numbers become visible in order. Each schema has its own lock.
	takeWriteLock = readClock + " FROM pg_advisory_xact_lock(hashtext(current_schema() || ' claude-flow'))"
	readClock     = "SELECT clock_timestamp()"
	// channel is the NOTIFY channel for new events.
	channel = "'claude_flow_' || md5(current_schema())"
	// frozenTimeout is how many milliseconds the server lets a frozen daemon hold the write lock.
	frozenTimeout = "10000"
)

type pgServer struct {
	config *pgx.ConnConfig

	mu sync.Mutex // guards the fields below
	// The server's time was clock at the local time clockReadAt.
	clock, clockReadAt time.Time
	// reachable is cancelled, with the cause, during an outage. Every statement runs under it.
	reachable      context.Context
	setUnreachable context.CancelCauseFunc
}

// OpenPostgres opens the database at a postgres:// URL, migrating it as needed. Other daemons may have it open too.
func OpenPostgres(ctx context.Context, address string) (*DB, error) {
	return openPostgres(ctx, address, func(db *DB, _ int) error { return db.migrate(ctx, len(migrations())) })
}

// OpenPostgresReadOnly is OpenReadOnly for PostgreSQL.
func OpenPostgresReadOnly(ctx context.Context, address string) (*DB, error) {
	return openPostgres(ctx, address, func(_ *DB, format int) error { return checkReadable(format) })
}

func openPostgres(ctx context.Context, address string, ready func(db *DB, format int) error) (*DB, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil { // err's own text may quote the password
		return nil, fmt.Errorf("it is no PostgreSQL URL that can be used: %w", cmp.Or(errors.Unwrap(err), errors.New("check its parameters")))
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, serverTimeout)
	config.DialFunc = (&net.Dialer{KeepAlive: 10 * time.Second}).DialContext
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "claude-flow")
	config.RuntimeParams["idle_in_transaction_session_timeout"] = frozenTimeout
	config.RuntimeParams["tcp_user_timeout"] = frozenTimeout
	config.RuntimeParams["default_transaction_isolation"] = "read committed" // or a writer would not see what was committed while it waited
	setParametersAfterConnecting(&config.Config)
	s := &pgServer{config: config}
	s.reachable, s.setUnreachable = context.WithCancelCause(context.Background())
	listener, err := s.listen(ctx)
	if err != nil {
		return nil, cmp.Or(wrongURLError(err), s.translate(err))
	}
	db, err := open(ctx, s, stdlib.OpenDB(*config), stdlib.OpenDB(*config), ready)
	if err != nil {
		return nil, errors.Join(cmp.Or(wrongURLError(err), err), listener.Close(ctx))
	}
	db.lockFree = &session{pool: db.readers, server: s}
	db.loops.Go(func() { db.listenLoop(listener) })
	return db, nil
}

// Shared reports whether other daemons may be using the store too.
func (db *DB) Shared() bool { return db.server != nil }

// WriteUnlocked runs fn's statements on a shared store without the write lock or a transaction. It is for
// heartbeats, which must not wait for a slow or frozen writer. It is not safe for concurrent use.
func (db *DB) WriteUnlocked(fn func(*Tx) error) error {
	if err := db.lockFree.begin(readClock); err != nil {
		return err
	}
	tx := &Tx{Now: db.Now(), session: db.lockFree, cache: queryCache{}}
	return tx.outcome(fn(tx))
}

// Now is the time by the database's clock, which all daemons share.
// It is truncated to milliseconds like the time columns, so that a record and its row agree.
func (db *DB) Now() time.Time {
	now := time.Now()
	if s := db.server; s != nil {
		s.mu.Lock()
		now = s.clock.Add(now.Sub(s.clockReadAt))
		s.mu.Unlock()
	}
	return now.UTC().Truncate(time.Millisecond)
}

// Until is time.Until by the database's clock.
func (db *DB) Until(t time.Time) time.Duration { return t.Sub(db.Now()) }

func (s *pgServer) setClock(row interface{ Scan(...any) error }) error {
	var now time.Time
	if err := row.Scan(&now); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clock, s.clockReadAt = now, time.Now()
	return nil
}

// context returns the context for statements. On SQLite (s is nil) it never ends: cancelling would roll back the whole group.
func (s *pgServer) context() context.Context {
	if s == nil {
		return context.Background()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reachable
}

// sanitize replaces NUL and invalid UTF-8, which PostgreSQL's text cannot hold.
// A record's JSON has both escaped, so only its lookup columns change.
func (s *pgServer) sanitize(args []any) []any {
	if s == nil {
		return args
	}
	clean := func(text string) string {
		return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\u2400")
	}
	sanitized := make([]any, len(args))
	for i, arg := range args {
		switch text := arg.(type) {
		case string:
			arg = clean(text)
		case sql.NullString:
			arg = sql.NullString{String: clean(text.String), Valid: text.Valid}
		}
		sanitized[i] = arg
	}
	return sanitized
}
