package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// quietTime is how long the listener waits for a notification before it asks whether the server is there. A lost notification costs no more.
	quietTime = 2 * time.Second
	// answerTime is how long the server gets for that, or to connect.
	answerTime = 5 * time.Second
	redial     = 250 * time.Millisecond
)

// listen opens a connection that hears of other daemons' events.
func (s *server) listen(ctx context.Context) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, s.config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	var name *string
	if err = conn.QueryRow(ctx, "SELECT "+channel).Scan(&name); err == nil && name == nil {
		err = errors.New("its search_path names no schema that exists; create one")
	} else if err == nil {
		_, err = conn.Exec(ctx, "LISTEN "+*name)
	}
	if err == nil {
		err = s.setClock(conn.QueryRow(ctx, readClock))
	}
	if err != nil {
		conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}

// listenLoop signals Changed for what others may have committed. It is also what finds that the server has gone, and is back.
func (db *DB) listenLoop(conn *pgx.Conn) {
	s, ctx := db.server, db.living
	for {
		for s.hear(ctx, conn) == nil {
			db.signal()
		}
		conn.Close(ctx)
		for ctx.Err() == nil {
			var err error
			if conn, err = s.listen(ctx); ctx.Err() == nil {
				s.found(err)
			}
			if err == nil {
				break
			}
			select {
			case <-time.After(redial):
			case <-ctx.Done():
			}
		}
		if ctx.Err() != nil {
			if conn != nil {
				conn.Close(ctx)
			}
			return
		}
		db.signal()
	}
}

// hear returns after a notification, or a quiet time in which the server still answers.
func (s *server) hear(ctx context.Context, conn *pgx.Conn) error {
	quiet, cancel := context.WithTimeout(ctx, quietTime)
	defer cancel()
	if _, err := conn.WaitForNotification(quiet); err == nil || quiet.Err() == nil {
		return err
	}
	ctx, cancel = context.WithTimeout(ctx, answerTime)
	defer cancel()
	return s.setClock(conn.QueryRow(ctx, readClock))
}

// found takes the outcome of connecting. While that fails, statements fail at once, and those that were waiting for an answer give up.
func (s *server) found(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.cut(classify(err))
	} else if s.reach.Err() != nil {
		s.reach, s.cut = context.WithCancelCause(context.Background())
	}
}
