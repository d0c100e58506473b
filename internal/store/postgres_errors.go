package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/claudeflow/claude-flow/internal/fault"
)

const (
	unreachable       = "PostgreSQL cannot be reached"
	connectionRefused = "PostgreSQL refused the connection"
)

// IsConnectionLost reports whether err was caused by a lost or refused connection to PostgreSQL, rather than by the request.
func IsConnectionLost(err error) bool {
	return fault.Is(err, fault.Unavailable) && (strings.Contains(err.Error(), unreachable) || strings.Contains(err.Error(), connectionRefused))
}

// translate turns server and disk failures into Unavailable, so that they neither count as internal errors nor open a circuit breaker.
func (s *pgServer) translate(err error) error {
	if s == nil {
		return translateSQLite(err)
	} else if err == nil || fault.Is(err, fault.Unavailable) {
		return err
	}
	if outage := context.Cause(s.context()); outage != nil {
		return outage
	}
	return translatePostgres(err)
}

func translatePostgres(err error) error {
	pgErr, _ := errors.AsType[*pgconn.PgError](err)
	reason, refused := errors.AsType[refusal](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	_, network := errors.AsType[net.Error](err)
	lost := connecting || network || pgconn.SafeToRetry(err)
	for _, cause := range []error{driver.ErrBadConn, sql.ErrConnDone, pgconn.ErrConnClosed, io.EOF, io.ErrUnexpectedEOF, context.Canceled} {
		lost = lost || errors.Is(err, cause)
	}
	switch {
	case refused:
		return fault.New(fault.Unavailable, "%s (%s)", connectionRefused, reason)
	case connecting && pgErr != nil:
		return fault.New(fault.Unavailable, "%s (%s)", connectionRefused, pgErr.Message)
	case lost, pgErr != nil && pgErr.SeverityUnlocalized == "FATAL":
		return fault.New(fault.Unavailable, "%s (%s)", unreachable, strings.Join(strings.Fields(err.Error()), " "))
	case pgErr == nil:
		return err
	case pgErr.Code == "26000", pgErr.Code == "42P05": // a prepared statement is missing, or is another client's
		return translatePostgres(errSharedSessions)
	case pgErr.Code == "54000":
		return fault.New(fault.Invalid, "a name, key, type or tag is longer than PostgreSQL can index, which is about 2,000 bytes")
	case strings.HasPrefix(pgErr.Code, "53"), strings.HasPrefix(pgErr.Code, "57"), pgErr.Code == "25006": // out of room, stopped, read-only
		return fault.New(fault.Unavailable, "PostgreSQL refused: %s", pgErr.Message)
	}
	return err
}

// wrongURLError returns advice if the server answered but the URL's database, login or schema is wrong, and else nil.
func wrongURLError(err error) error {
	pgErr, _ := errors.AsType[*pgconn.PgError](err)
	switch {
	case pgErr == nil:
	case pgErr.Code == "3D000":
		return fmt.Errorf("PostgreSQL says that %s; create it, as with createdb, or correct store.url", pgErr.Message)
	case strings.HasPrefix(pgErr.Code, "28"):
		return fmt.Errorf("PostgreSQL refused the login (%s); correct the user and password in store.url", pgErr.Message)
	case pgErr.Code == "42P07":
		return fmt.Errorf("the database has another program's tables (%s); name a database or a schema of its own in store.url", pgErr.Message)
	}
	return nil
}
