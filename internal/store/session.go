package store

import (
	"database/sql"
	"regexp"
	"strconv"
	"strings"
)

// maxPrepared bounds a session's prepared statements, since some are built from a caller's filters.
const maxPrepared = 256

// session is one connection, used by one goroutine at a time. It connects on first use, and reconnects after a failure.
type session struct {
	pool   *sql.DB
	server *pgServer

	conn     *sql.Conn
	prepared map[string]*statement
	// cache is a read session's, filled when DB.commits was cacheAt.
	cache   queryCache
	cacheAt uint64
}

type statement struct {
	*sql.Stmt
	// writesTable is empty for a statement that only reads.
	writesTable string
}

var writeTarget = regexp.MustCompile(`^(?:INSERT INTO|UPDATE|DELETE FROM) (\w+)`)

func (s *session) prepare(query string) (*statement, error) {
	if known := s.prepared[query]; known != nil {
		return known, nil
	}
	if len(s.prepared) == maxPrepared {
		s.closeStatements()
	}
	stmt, err := s.conn.PrepareContext(s.server.context(), s.rebind(query))
	if err != nil {
		return nil, s.server.translate(err)
	}
	made := &statement{Stmt: stmt}
	if match := writeTarget.FindStringSubmatch(query); match != nil {
		made.writesTable = match[1]
	}
	s.prepared[query] = made
	return made, nil
}

func (s *session) rebind(query string) string {
	if s.server == nil { // given a bare parameter there, SQLite plans the statement again each time that it runs
		return strings.ReplaceAll(query, "LIMIT ?", "LIMIT CAST(? AS INTEGER)")
	}
	parts := strings.Split(query, "?")
	for i := 1; i < len(parts); i++ {
		parts[i] = "$" + strconv.Itoa(i) + parts[i]
	}
	return strings.Join(parts, "")
}

// begin starts a transaction. It retries once on a new connection, since an idle one may have been lost unnoticed.
func (s *session) begin(statements ...string) (err error) {
	for range 2 {
		if err = s.connectAndRun(statements); err == nil {
			return nil
		}
		s.close()
	}
	return s.server.translate(err)
}

func (s *session) connectAndRun(statements []string) (err error) {
	if s.conn == nil {
		s.prepared = map[string]*statement{}
		if s.conn, err = s.pool.Conn(s.server.context()); err != nil {
			return err
		}
		if s.server == nil { // or each savepoint would copy its pages to a file
			statements = append([]string{"PRAGMA temp_store = MEMORY"}, statements...)
		}
	}
	for _, query := range statements {
		if err := s.run(query); err != nil {
			return err
		}
	}
	return nil
}

// run executes a statement without arguments. If it selects the server's time, run records that.
func (s *session) run(query string) error {
	stmt, err := s.prepare(query)
	if err != nil {
		return err
	}
	if strings.HasPrefix(query, readClock) {
		return s.server.translate(s.server.setClock(stmt.QueryRowContext(s.server.context())))
	}
	_, err = stmt.ExecContext(s.server.context())
	return s.server.translate(err)
}

func (s *session) rollback() {
	if err := s.run("ROLLBACK"); err != nil && !strings.Contains(err.Error(), "no transaction is active") {
		s.close()
	}
}

func (s *session) closeStatements() {
	for _, stmt := range s.prepared {
		stmt.Close()
	}
	clear(s.prepared)
}

func (s *session) close() {
	s.closeStatements()
	if s.conn != nil {
		s.conn.Close()
	}
	s.conn = nil
}
