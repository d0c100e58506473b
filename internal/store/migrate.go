package store

import (
	"context"
	"embed"
	"fmt"
	"strings"
	"sync"
)

// Migrations apply in the order of their names, and a released one never changes.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

// migrations returns the statements of each. A database's format is how many of them it has had.
var migrations = sync.OnceValue(func() (all []string) {
	files, _ := migrationFiles.ReadDir("migrations") // they are in the binary
	for _, file := range files {
		source, _ := migrationFiles.ReadFile("migrations/" + file.Name())
		all = append(all, string(source))
	}
	return all
})

// toPostgres turns a migration, written for SQLite, into its PostgreSQL twin.
var toPostgres = strings.NewReplacer(
	" INTEGER PRIMARY KEY /* numbered */", " BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
	" INTEGER", " BIGINT",
	" TEXT", ` TEXT COLLATE "C"`, // byte order, as in SQLite
	" WITHOUT ROWID", "",
)

func (db *DB) format(ctx context.Context) (format int, err error) {
	hasTable := "SELECT COUNT(*) FROM sqlite_schema WHERE name = 'formats'"
	if db.postgres {
		hasTable = "SELECT COUNT(to_regclass('formats'))"
	}
	if err = db.writer.QueryRowContext(ctx, hasTable).Scan(&format); err == nil && format > 0 {
		err = db.writer.QueryRowContext(ctx, "SELECT MAX(format) FROM formats").Scan(&format)
	}
	if known := len(migrations()); format > known {
		return 0, fmt.Errorf("it has format %d and this build knows only up to %d; upgrade claude-flow", format, known)
	}
	return format, err
}

// migrate brings a database from a format to the newest, in one transaction.
func (db *DB) migrate(ctx context.Context, format int) error {
	var script string
	for i, statements := range migrations()[format:] {
		script += fmt.Sprintf("%s;\nINSERT INTO formats (format) VALUES (%d);\n", statements, format+i+1)
	}
	if script == "" {
		return nil
	} else if db.postgres {
		script = toPostgres.Replace(script)
	}
	tx, err := db.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if _, err := tx.ExecContext(ctx, script); err != nil {
		return err
	}
	return tx.Commit()
}
