package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"strings"

	"github.com/pressly/goose/v3"
)

// Migrations apply in the order of their names, and a released one never changes.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

// migrations returns the statements of each. A database's format is how many of them it has had.
var migrations = func() (all []string) {
	files, _ := migrationFiles.ReadDir("migrations") // they are in the binary
	for _, file := range files {
		source, _ := migrationFiles.ReadFile("migrations/" + file.Name())
		all = append(all, string(source))
	}
	return all
}

// toPostgres turns a migration, written for SQLite, into its PostgreSQL twin.
var toPostgres = strings.NewReplacer(
	" INTEGER PRIMARY KEY /* numbered */", " BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
	" INTEGER", " BIGINT",
	" TEXT", ` TEXT COLLATE "C"`, // byte order, as in SQLite
	" WITHOUT ROWID", "",
)

func (db *DB) format(ctx context.Context) (format int, err error) {
	hasTable := "SELECT COUNT(*) FROM sqlite_schema WHERE name = 'goose_db_version'"
	if db.postgres {
		hasTable = "SELECT COUNT(to_regclass('goose_db_version'))"
	}
	if err = db.writer.QueryRowContext(ctx, hasTable).Scan(&format); err == nil && format > 0 {
		err = db.writer.QueryRowContext(ctx, "SELECT COALESCE(MAX(version_id), 0) FROM goose_db_version").Scan(&format)
	}
	if known := len(migrations()); format > known {
		return 0, fmt.Errorf("it has format %d and this build knows only up to %d; upgrade claude-flow", format, known)
	}
	return format, err
}

// migrate brings a database from a format to the newest, each step in a transaction.
func (db *DB) migrate(ctx context.Context, format int) error {
	var steps []*goose.Migration
	for i, statements := range migrations() {
		if db.postgres {
			statements = toPostgres.Replace(statements)
		}
		steps = append(steps, goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, statements)
			return err
		}}, nil))
	}
	if format == len(steps) {
		return nil
	}
	dialect := goose.DialectSQLite3
	if db.postgres {
		dialect = goose.DialectPostgres
	}
	provider, err := goose.NewProvider(dialect, db.writer, nil, goose.WithGoMigrations(steps...), goose.WithDisableGlobalRegistry(true))
	if err == nil {
		_, err = provider.Up(ctx)
	}
	return err
}
