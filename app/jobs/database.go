package jobs

import (
	"context"
	"database/sql"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivermigrate"
)

// database holds all that differs between SQLite and PostgreSQL. Every query
// in the package runs on both.
type database struct {
	writer, reader *sql.DB
	driver         riverdriver.Driver[*sql.Tx]
	dialect        goose.Dialect
	types          *strings.Replacer // fills in what the two spell differently
	// shared is whether other processes may be using the database.
	shared bool
	// begin starts a transaction that no other of ours runs beside.
	begin func(ctx context.Context) (*sql.Tx, error)
	// announce tells the other processes, with the batch, that a run may be ready.
	announce func(*batch) error
	// listen calls wake for each announcement, until ctx ends.
	listen func(ctx context.Context, wake func())
	// damaged reports whether an error means that stored data is corrupt.
	damaged func(error) bool
	close   func()
}

func openDatabase(ctx context.Context, opts Options) (*database, error) {
	if opts.DatabaseURL != "" {
		return openPostgres(ctx, opts.DatabaseURL)
	}
	return openSQLite(ctx, opts.Dir)
}

// A released migration is never edited; testdata holds a database of each.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

// migrate brings River's tables and our own up to date.
func (db *database) migrate(ctx context.Context) error {
	files, err := fs.Glob(migrationFiles, "migrations/*.sql")
	if err != nil {
		return err
	}
	var steps []*goose.Migration
	for _, file := range files {
		version, err := goose.NumericComponent(file)
		if err != nil {
			return err
		}
		steps = append(steps, goose.NewGoMigration(version, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			text, err := migrationFiles.ReadFile(file)
			if err == nil {
				_, err = tx.ExecContext(ctx, db.types.Replace(string(text)))
			}
			if fill := backfills[version]; err == nil && fill != nil {
				err = fill(&batch{ctx: ctx, tx: tx})
			}
			return err
		}}, nil))
	}
	provider, err := goose.NewProvider(db.dialect, db.writer, nil, goose.WithGoMigrations(steps...), goose.WithTableName("poing_migrations"))
	if err != nil {
		return err
	}
	found, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if found > known {
		return fmt.Errorf("it has format %d, and this Poing knows formats up to %d: upgrade Poing, or restore a backup", found, known)
	}
	migrator, err := rivermigrate.New(db.driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

// querier is a pool or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

type scanner interface{ Scan(dest ...any) error }

// collect runs a query and reads each of its rows with scan.
func collect[T any](ctx context.Context, db querier, scan func(scanner) (T, error), query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		one, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

// column reads a row of one column.
func column[T any](row scanner) (value T, err error) {
	err = row.Scan(&value)
	return value, err
}

// storable makes text fit a TEXT column: PostgreSQL refuses NUL and broken UTF-8.
func storable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}

// millis reads a time column; 0 is the zero time.
type millis struct{ to *time.Time }

func (m millis) Scan(value any) error {
	ms, ok := value.(int64)
	if !ok {
		return fmt.Errorf("a time is stored as %T", value)
	}
	if ms != 0 {
		*m.to = time.UnixMilli(ms)
	}
	return nil
}

// jsonText reads a column that holds JSON.
type jsonText struct{ to any }

func (j jsonText) Scan(value any) error {
	var text sql.NullString
	if err := text.Scan(value); err != nil {
		return err
	}
	return json.Unmarshal([]byte(text.String), j.to)
}
