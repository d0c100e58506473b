package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// pingInterval is how long the listener waits for a notification before it pings the server.
	// It also bounds the delay that a lost notification causes.
	pingInterval = 2 * time.Second
	// serverTimeout bounds a ping or a connection attempt.
	serverTimeout  = 5 * time.Second
	reconnectDelay = 250 * time.Millisecond
)

// listen opens a connection that is notified of other daemons' events.
func (s *pgServer) listen(ctx context.Context) (*pgx.Conn, error) {
	config := s.config.Copy()
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		if err := requireOwnSession(ctx, s.config.Config, conn); err != nil {
			return err
		}
		return s.config.AfterConnect(ctx, conn)
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	if err := s.subscribe(ctx, conn); err != nil {
		conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}

func (s *pgServer) subscribe(ctx context.Context, conn *pgx.Conn) error {
	var name *string
	if err := conn.QueryRow(ctx, "SELECT "+channel).Scan(&name); err != nil {
		return err
	}
	if name == nil {
		return errors.New("its search_path names no schema that exists; create one")
	}
	if _, err := conn.Exec(ctx, "LISTEN "+*name); err != nil {
		return err
	}
	return s.setClock(conn.QueryRow(ctx, readClock))
}

// listenLoop signals Changed when other daemons may have committed. It also detects outages of the server, and their end.
func (db *DB) listenLoop(conn *pgx.Conn) {
	ctx := db.lifetime
	for conn != nil {
		for db.server.awaitNotification(ctx, conn) == nil {
			db.signal()
		}
		conn.Close(ctx)
		if conn = db.server.reconnect(ctx); conn != nil {
			db.signal()
		}
	}
}

// reconnect retries listen until it succeeds. It returns nil if ctx ends first.
func (s *pgServer) reconnect(ctx context.Context) *pgx.Conn {
	for ctx.Err() == nil {
		conn, err := s.listen(ctx)
		if ctx.Err() == nil {
			s.setReachability(err)
		}
		if err == nil {
			return conn
		}
		select {
		case <-time.After(reconnectDelay):
		case <-ctx.Done():
		}
	}
	return nil
}

// awaitNotification returns nil after a notification, or after pingInterval if the server answers a ping.
func (s *pgServer) awaitNotification(ctx context.Context, conn *pgx.Conn) error {
	waitCtx, cancel := context.WithTimeout(ctx, pingInterval)
	defer cancel()
	if _, err := conn.WaitForNotification(waitCtx); err == nil || waitCtx.Err() == nil {
		return err
	}
	ctx, cancel = context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	return s.setClock(conn.QueryRow(ctx, readClock))
}

// setReachability records the result of connecting. During an outage, new statements fail at once and running ones are cancelled.
func (s *pgServer) setReachability(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reachable.Err() != nil { // the outage has ended, or may have another cause by now
		s.reachable, s.setUnreachable = context.WithCancelCause(context.Background())
	}
	if err != nil {
		s.setUnreachable(translatePostgres(err))
	}
}
