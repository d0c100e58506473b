package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"strings"
	"sync"
)

// Migrations apply in the order of their names, and a released one never changes.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

// migrations returns the SQL of each migration. A database's format is the number that have been applied.
var migrations = sync.OnceValue(func() (all []string) {
	files, _ := migrationFiles.ReadDir("migrations") // they are in the binary
	for _, file := range files {
		source, _ := migrationFiles.ReadFile("migrations/" + file.Name())
		all = append(all, string(source))
	}
	return all
})

var toPostgres = strings.NewReplacer(
	" BLOB", " BYTEA",
	" INTEGER", " BIGINT",
	" TEXT", ` TEXT COLLATE "C"`, // byte order, as in SQLite
	" WITHOUT ROWID", "",
)

// querier is a database or a transaction.
type querier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func (db *DB) readFormat(ctx context.Context, q querier) (format int, err error) {
	hasTable := "SELECT COUNT(*) FROM sqlite_schema WHERE name = 'formats'"
	if db.Shared() {
		hasTable = "SELECT COUNT(*) FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'formats'"
	}
	if err = q.QueryRowContext(ctx, hasTable).Scan(&format); err == nil && format > 0 {
		err = q.QueryRowContext(ctx, "SELECT MAX(format) FROM formats").Scan(&format)
	}
	if known := len(migrations()); format > known {
		return 0, fmt.Errorf("it has format %d and this build knows only up to %d; upgrade claude-flow", format, known)
	}
	return format, err
}

// migrate brings a database to a format, in one transaction.
func (db *DB) migrate(ctx context.Context, target int) error {
	tx, err := db.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if db.Shared() { // another daemon may be starting too
		if _, err := tx.ExecContext(ctx, takeWriteLock); err != nil {
			return err
		}
	}
	format, err := db.readFormat(ctx, tx)
	if err != nil || format == target {
		return err
	}
	var script string
	for i, statements := range migrations()[format:target] {
		script += fmt.Sprintf("%s;\nINSERT INTO formats (format) VALUES (%d);\n", statements, format+i+1)
	}
	if db.Shared() {
		script = toPostgres.Replace(script)
	}
	if _, err := tx.ExecContext(ctx, script); err != nil {
		return err
	}
	return tx.Commit()
}
