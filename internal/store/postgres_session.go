package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
)

// A refusal is the answer of a server, or of a pooler in front of it, that will not give us a session.
type refusal string

func (r refusal) Error() string { return string(r) }

const (
	errSharedSessions refusal = "a pooler shares its sessions between clients; set its pool_mode to session, or name the server itself in store.url"
	errNoSession      refusal = "it took the login but gave no session in time; a pooler must reach the server, and have 19 sessions for each daemon"
)

// setParametersAfterConnecting moves config's parameters out of the start-up message, where a pooler would refuse or ignore them.
func setParametersAfterConnecting(config *pgconn.Config) {
	settings := config.RuntimeParams
	config.RuntimeParams = map[string]string{}
	for _, name := range []string{"application_name", "options"} { // poolers know the first, and the second is no setting
		if value, ok := settings[name]; ok {
			config.RuntimeParams[name] = value
			delete(settings, name)
		}
	}
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		batch := &pgconn.Batch{}
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			batch.ExecParams("SELECT set_config($1, $2, false)", [][]byte{[]byte(name), []byte(settings[name])}, nil, nil, nil)
		}
		return awaitSession(ctx, config, func(ctx context.Context) error { return conn.ExecBatch(ctx, batch).Close() })
	}
}

// awaitSession limits the time of a connection's first statements, which a pooler holds back until it has a session free.
func awaitSession(ctx context.Context, config *pgconn.Config, run func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, config.ConnectTimeout, errNoSession)
	defer cancel()
	err := run(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errNoSession) {
		return errNoSession
	}
	return err
}

// requireOwnSession fails behind a pooler in transaction or statement mode, which would lose our settings and notifications.
// Such a pooler moves conn to another server process, or lends conn's process to a second connection.
func requireOwnSession(ctx context.Context, config pgconn.Config, conn *pgconn.PgConn) error {
	config.AfterConnect = nil // it would change a session that other programs use
	return awaitSession(ctx, &config, func(ctx context.Context) error {
		own, err := serverProcess(ctx, conn)
		if err != nil || own == strconv.FormatUint(uint64(conn.PID()), 10) { // a pooler makes up the process id of the login
			return err
		}
		second, err := pgconn.ConnectConfig(ctx, &config)
		if err != nil {
			return err
		}
		defer second.Close(ctx)
		for _, asker := range []*pgconn.PgConn{conn, second, conn, conn, second, second, conn} {
			process, err := serverProcess(ctx, asker)
			if err != nil {
				return err
			}
			if (process == own) != (asker == conn) {
				return errSharedSessions
			}
		}
		return nil
	})
}

// serverProcess prepares no statement, so it works behind any pooler.
func serverProcess(ctx context.Context, conn *pgconn.PgConn) (string, error) {
	results, err := conn.Exec(ctx, "SELECT pg_backend_pid()").ReadAll()
	if err != nil {
		return "", fmt.Errorf("ask for the server's process: %w", err)
	}
	return string(results[0].Rows[0][0]), nil
}
