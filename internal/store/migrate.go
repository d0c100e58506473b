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
var migrations embed.FS

// toPostgres turns a migration, written for SQLite, into its PostgreSQL twin.
var toPostgres = strings.NewReplacer(
	" INTEGER PRIMARY KEY AUTOINCREMENT", " BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
	" INTEGER", " BIGINT",
	" TEXT", ` TEXT COLLATE "C"`, // byte order, as in SQLite
	" WITHOUT ROWID", "",
)

func (db *DB) migrate(ctx context.Context) error {
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	var steps []*goose.Migration
	for i, file := range files {
		source, err := migrations.ReadFile("migrations/" + file.Name())
		if err != nil {
			return err
		}
		statements := string(source)
		if db.postgres {
			statements = toPostgres.Replace(statements)
		}
		steps = append(steps, goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, statements)
			return err
		}}, nil))
	}
	dialect := goose.DialectSQLite3
	if db.postgres {
		dialect = goose.DialectPostgres
	}
	provider, err := goose.NewProvider(dialect, db.writer, nil, goose.WithGoMigrations(steps...), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	version, err := provider.GetDBVersion(ctx)
	if err != nil {
		return err
	}
	if version > int64(len(steps)) {
		return fmt.Errorf("it has format %d and this build knows only up to %d; upgrade claude-flow", version, len(steps))
	}
	_, err = provider.Up(ctx)
	return err
}
