package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	// takeTurn makes PostgreSQL as serial as SQLite, so that event numbers become visible in order. Each schema is a store of its own.
	takeTurn  = readClock + " FROM pg_advisory_xact_lock(hashtext(current_schema() || ' claude-flow'))"
	readClock = "SELECT clock_timestamp()"
	// channel is where a commit says that there are new events.
	channel = "'claude_flow_' || md5(current_schema())"
	// silence, in milliseconds, is how long the server lets a frozen daemon keep its turn.
	silence = "10000"
)

// server is what a store on PostgreSQL knows of that.
type server struct {
	config *pgx.ConnConfig

	mu sync.Mutex // guards the fields below
	// The server's clock said time, by the moment heard.
	time, heard time.Time
	// reach ends, with the reason, when the server is found to be unreachable. Every statement runs under it.
	reach context.Context
	cut   context.CancelCauseFunc
}

// OpenPostgres opens the database at a postgres:// URL, migrating it as needed. Other daemons may have it open too.
func OpenPostgres(ctx context.Context, address string) (*DB, error) {
	return openPostgres(ctx, address, func(db *DB, _ int) error { return db.migrate(ctx) })
}

// ReadPostgres is OpenReadOnly for PostgreSQL.
func ReadPostgres(ctx context.Context, address string) (*DB, error) {
	return openPostgres(ctx, address, func(_ *DB, format int) error {
		if format == 0 {
			return fs.ErrNotExist
		} else if format < len(migrations()) {
			return ErrOlder
		}
		return nil
	})
}

func openPostgres(ctx context.Context, address string, ready func(db *DB, format int) error) (*DB, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil { // which may quote the password
		return nil, fmt.Errorf("it is no PostgreSQL URL that can be used: %w", cmp.Or(errors.Unwrap(err), errors.New("check its parameters")))
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, answerTime)
	config.DialFunc = (&net.Dialer{KeepAlive: 10 * time.Second}).DialContext
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "claude-flow")
	config.RuntimeParams["idle_in_transaction_session_timeout"], config.RuntimeParams["tcp_user_timeout"] = silence, silence
	config.RuntimeParams["default_transaction_isolation"] = "read committed" // or a writer would not see what was committed while it waited
	s := &server{config: config}
	s.reach, s.cut = context.WithCancelCause(context.Background())
	listener, err := s.listen(ctx)
	if err != nil {
		return nil, cmp.Or(misnamed(err), s.explain(err))
	}
	db, err := open(ctx, s, stdlib.OpenDB(*config), stdlib.OpenDB(*config), ready)
	if err != nil {
		return nil, errors.Join(cmp.Or(misnamed(err), err), listener.Close(ctx))
	}
	db.aside = &session{pool: db.readers, server: s}
	db.loops.Go(func() { db.listenLoop(listener) })
	return db, nil
}

// Shared reports whether other daemons may be using the store too.
func (db *DB) Shared() bool { return db.server != nil }

// Aside runs fn's statements on a shared store at once, each by itself, while another write may have the turn.
// It is for a sign of life, which must not wait for a long or a frozen writer. One goroutine may use it.
func (db *DB) Aside(fn func(*Tx) error) error {
	if err := db.aside.begin(readClock); err != nil {
		return err
	}
	tx := &Tx{Now: db.Now(), session: db.aside, memo: memo{}}
	return tx.outcome(fn(tx))
}

// Now is the time by the database's clock, which all daemons share. It is rounded to what the time columns hold, so a record and its row agree.
func (db *DB) Now() time.Time {
	now := time.Now()
	if s := db.server; s != nil {
		s.mu.Lock()
		now = s.time.Add(now.Sub(s.heard))
		s.mu.Unlock()
	}
	return now.UTC().Truncate(time.Millisecond)
}

// Until returns how long it is to a time on that clock.
func (db *DB) Until(t time.Time) time.Duration { return t.Sub(db.Now()) }

// setClock takes a row that holds the server's time.
func (s *server) setClock(row interface{ Scan(...any) error }) error {
	var told time.Time
	err := row.Scan(&told)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.time, s.heard = told, time.Now()
	}
	return err
}

// context returns what statements run under. s is nil for SQLite, which would roll back a whole group with a statement that is cancelled.
func (s *server) context() context.Context {
	if s == nil {
		return context.Background()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reach
}

// fit makes arguments fit PostgreSQL's text, which holds neither NUL nor broken UTF-8. A record's own JSON has both escaped, so only what it is looked up by changes.
func (s *server) fit(args []any) []any {
	if s == nil {
		return args
	}
	clean := func(text string) string {
		return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\u2400")
	}
	fitted := make([]any, len(args))
	for i, arg := range args {
		switch text := arg.(type) {
		case string:
			arg = clean(text)
		case sql.NullString:
			arg = sql.NullString{String: clean(text.String), Valid: text.Valid}
		}
		fitted[i] = arg
	}
	return fitted
}
