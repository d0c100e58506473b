package extras

import (
	"context"
	"database/sql"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/claudeflow/claude-flow/internal/fault"
)

const (
	queryTimeout = 30 * time.Second
	maxRows      = 1000
	maxBytes     = 1 << 20
)

// Table is the result of query_db.
type Table struct {
	Columns   []string `json:"columns" jsonschema:"The columns' names"`
	Rows      [][]any  `json:"rows" jsonschema:"Each row's values, in the order of the columns"`
	Truncated bool     `json:"truncated" jsonschema:"There were more than 1000 rows, or 1 MiB"`
}

var (
	quoted      = regexp.MustCompile("'[^']*'|\"[^\"]*\"|`[^`]*`")
	placeholder = regexp.MustCompile(`:user_id\b`)
	selects     = regexp.MustCompile(`(?i)^\s*SELECT\b`)
	// A read-only transaction still allows these: they reach the server's files, or take locks.
	sideEffects = regexp.MustCompile(`(?i)\b(INTO|LOAD_FILE|GET_LOCK|PROCEDURE|FOR\s+(UPDATE|SHARE)|LOCK\s+IN)\b|OUTFILE|DUMPFILE`)
)

// bind checks that query is one plain SELECT that holds :user_id once, and puts a parameter there.
func bind(query string) (string, error) {
	query = strings.TrimRight(query, "; \t\r\n")
	code := quoted.ReplaceAllStringFunc(query, func(s string) string { return strings.Repeat(" ", len(s)) })
	places := placeholder.FindAllStringIndex(code, -1)
	var problems []string
	if !selects.MatchString(code) || strings.Contains(code, ";") || sideEffects.MatchString(code) || strings.Contains(strings.ToUpper(query), "LOAD_FILE") {
		problems = append(problems, "query must be one SELECT that only reads tables")
	}
	// With these, where quoted text ends would depend on the server's mode.
	if strings.Contains(query, `\`) || strings.ContainsAny(code, "#?'\"`") || strings.Contains(code, "--") || strings.Contains(code, "/*") {
		problems = append(problems, "query cannot hold a comment, a backslash, a ? or an unclosed quote")
	}
	if len(places) != 1 {
		problems = append(problems, "query must hold :user_id exactly once, outside quotes")
	}
	if len(problems) > 0 {
		return "", fault.Problems(problems)
	}
	return query[:places[0][0]] + "?" + query[places[0][1]:], nil
}

// Query runs a SELECT on the MySQL database that the DB_ variables name.
func Query(ctx context.Context, getenv func(string) string, query, userID string) (Table, error) {
	query, err := bind(query)
	if err != nil {
		return Table{}, err
	}
	c := mysql.NewConfig()
	c.Net, c.Addr, c.DBName = "tcp", getenv("DB_URL"), getenv("DB_NAME")
	c.User, c.Passwd = getenv("DB_USER"), getenv("DB_PASSWORD")
	c.TLSConfig, c.Logger = "preferred", &mysql.NopLogger{}
	if c.Addr == "" || c.DBName == "" || c.User == "" || strings.ContainsAny(c.Addr, "/@") {
		return Table{}, fault.New(fault.Unavailable, "set DB_URL (a host, or host:port), DB_NAME, DB_USER and DB_PASSWORD in .env or the daemon's environment")
	}
	connector, err := mysql.NewConnector(c)
	if err != nil {
		return Table{}, fault.Wrap(err, "cannot use the DB_ variables")
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	tx, err := db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return Table{}, fault.New(fault.Unavailable, "cannot connect to the database: %v", err)
	}
	defer tx.Rollback()
	table, err := read(ctx, tx, query, userID)
	if _, refused := errors.AsType[*mysql.MySQLError](err); refused {
		return table, fault.New(fault.Invalid, "the database refused the query: %v", err)
	} else if err != nil {
		return table, fault.New(fault.Unavailable, "the query did not finish: %v", err)
	}
	return table, nil
}

func read(ctx context.Context, tx *sql.Tx, query, userID string) (Table, error) {
	table := Table{Rows: [][]any{}}
	rows, err := tx.QueryContext(ctx, query, userID)
	if err != nil {
		return table, err
	}
	defer rows.Close()
	if table.Columns, err = rows.Columns(); err != nil {
		return table, err
	}
	for size := 0; rows.Next(); {
		row, targets := make([]any, len(table.Columns)), make([]any, len(table.Columns))
		for i := range row {
			targets[i] = &row[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return table, err
		}
		for i, value := range row {
			if data, ok := value.([]byte); ok {
				row[i] = string(data)
				size += len(data)
			}
		}
		if len(table.Rows) == maxRows || size > maxBytes {
			table.Truncated = true
			break
		}
		table.Rows = append(table.Rows, row)
	}
	return table, rows.Err()
}
