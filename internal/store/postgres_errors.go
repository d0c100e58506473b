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

const unreachable = "PostgreSQL cannot be reached"

// Lost reports whether an error is due to a lost connection to PostgreSQL, and so says nothing about what was asked.
func Lost(err error) bool {
	return fault.Is(err, fault.Unavailable) && strings.Contains(err.Error(), unreachable)
}

// explain makes trouble with the server or the disk Unavailable, so that it is neither taken for a fault of ours nor opens a circuit breaker.
func (s *server) explain(err error) error {
	if s == nil {
		return explainSQLite(err)
	} else if err == nil || fault.Is(err, fault.Unavailable) {
		return err
	}
	if outage := context.Cause(s.context()); outage != nil {
		return outage
	}
	return classify(err)
}

func classify(err error) error {
	said, _ := errors.AsType[*pgconn.PgError](err)
	_, refused := errors.AsType[*pgconn.ConnectError](err)
	_, network := errors.AsType[net.Error](err)
	lost := refused || network || pgconn.SafeToRetry(err)
	for _, cause := range []error{driver.ErrBadConn, sql.ErrConnDone, pgconn.ErrConnClosed, io.EOF, io.ErrUnexpectedEOF, context.Canceled} {
		lost = lost || errors.Is(err, cause)
	}
	switch {
	case lost, said != nil && said.SeverityUnlocalized == "FATAL":
		return fault.New(fault.Unavailable, "%s (%s)", unreachable, strings.Join(strings.Fields(err.Error()), " "))
	case said == nil:
		return err
	case said.Code == "54000":
		return fault.New(fault.Invalid, "a name, key, type or tag is longer than PostgreSQL can index, which is about 2,000 bytes")
	case strings.HasPrefix(said.Code, "53"), strings.HasPrefix(said.Code, "57"), said.Code == "25006": // out of room, stopped, read-only
		return fault.New(fault.Unavailable, "PostgreSQL refused: %s", said.Message)
	}
	return err
}

// misnamed returns an error if err shows that the server is there, and the URL is wrong for it.
func misnamed(err error) error {
	switch said, _ := errors.AsType[*pgconn.PgError](err); {
	case said == nil:
	case said.Code == "3D000":
		return fmt.Errorf("PostgreSQL says that %s; create it, as with createdb, or correct store.url", said.Message)
	case strings.HasPrefix(said.Code, "28"):
		return fmt.Errorf("PostgreSQL refused the login (%s); correct the user and password in store.url", said.Message)
	case said.Code == "42P07":
		return fmt.Errorf("the database has another program's tables (%s); name a database or a schema of its own in store.url", said.Message)
	}
	return nil
}
