package store

import (
	"database/sql"
	"regexp"
	"strconv"
	"strings"
)

// maxPrepared bounds the statements that a session keeps, since some are put together from a caller's filters.
const maxPrepared = 256

// session is one connection, which one goroutine uses at a time. It connects when it is first used, and again after it has been lost.
type session struct {
	pool   *sql.DB
	server *server

	conn     *sql.Conn
	prepared map[string]*statement
	// memo is a reader's, as of when DB.commits was memoAt.
	memo   memo
	memoAt uint64
}

type statement struct {
	*sql.Stmt
	// changes is the table that it writes to, if any.
	changes string
}

var target = regexp.MustCompile(`^(?:INSERT INTO|UPDATE|DELETE FROM) (\w+)`)

func (s *session) prepare(query string) (*statement, error) {
	if known := s.prepared[query]; known != nil {
		return known, nil
	}
	if len(s.prepared) == maxPrepared {
		s.forget()
	}
	stmt, err := s.conn.PrepareContext(s.server.context(), s.bind(query))
	if err != nil {
		return nil, s.server.explain(err)
	}
	made := &statement{Stmt: stmt}
	if match := target.FindStringSubmatch(query); match != nil {
		made.changes = match[1]
	}
	s.prepared[query] = made
	return made, nil
}

func (s *session) bind(query string) string {
	if s.server == nil {
		return query
	}
	parts := strings.Split(query, "?")
	for i := 1; i < len(parts); i++ {
		parts[i] = "$" + strconv.Itoa(i) + parts[i]
	}
	return strings.Join(parts, "")
}

// begin starts a transaction. A connection that was lost while it was idle shows only here, so it is replaced once.
func (s *session) begin(statements ...string) (err error) {
	for try := 0; try == 0 || try == 1 && err != nil; try++ {
		if err = nil; s.conn == nil {
			s.prepared = map[string]*statement{}
			if s.conn, err = s.pool.Conn(s.server.context()); err == nil && s.server == nil {
				err = s.run("PRAGMA temp_store = MEMORY") // or each savepoint would copy its pages to a file
			}
		}
		for _, query := range statements {
			if err == nil {
				err = s.run(query)
			}
		}
		if err != nil {
			s.close()
		}
	}
	return s.server.explain(err)
}

// run runs a statement that has no arguments, and no rows but for the time.
func (s *session) run(query string) error {
	stmt, err := s.prepare(query)
	if err == nil && strings.HasPrefix(query, readClock) {
		err = s.server.setClock(stmt.QueryRowContext(s.server.context()))
	} else if err == nil {
		_, err = stmt.ExecContext(s.server.context())
	}
	return s.server.explain(err)
}

// rollback ends a transaction whose outcome is already decided. If it cannot, the connection is not trusted with another.
func (s *session) rollback() {
	if err := s.run("ROLLBACK"); err != nil && !strings.Contains(err.Error(), "no transaction is active") {
		s.close()
	}
}

func (s *session) forget() {
	for _, stmt := range s.prepared {
		stmt.Close()
	}
	clear(s.prepared)
}

func (s *session) close() {
	if s.forget(); s.conn != nil {
		s.conn.Close()
	}
	s.conn = nil
}
