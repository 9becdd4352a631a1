package jobs

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

func openSQLite(ctx context.Context, dir string) (*database, error) {
	path, err := filepath.Abs(filepath.Join(dir, "poing.db"))
	if err != nil {
		return nil, err
	}
	// The history holds private code. SQLite gives its side files this one's mode.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	file.Close()

	name := (&url.URL{Scheme: "file", Path: path}).String() + "?_pragma=busy_timeout(10000)"
	writer, err := sql.Open("sqlite", name+"&_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"+
		"&_pragma=foreign_keys(ON)&_pragma=journal_size_limit(16777216)")
	if err != nil {
		return nil, err
	}
	writer.SetMaxOpenConns(1)
	reader, err := sql.Open("sqlite", name+"&_pragma=query_only(ON)")
	if err != nil {
		writer.Close()
		return nil, err
	}
	reader.SetMaxOpenConns(4)
	reader.SetConnMaxIdleTime(time.Minute)

	db := &database{
		writer: writer, reader: reader, driver: riversqlite.New(writer), dialect: goose.DialectSQLite3,
		types:    strings.NewReplacer("{{serial}}", "INTEGER PRIMARY KEY AUTOINCREMENT", "{{bytes}}", "BLOB", "{{searching}}", "INDEXED BY runs_to_search"),
		begin:    func(ctx context.Context) (*sql.Tx, error) { return writer.BeginTx(ctx, nil) },
		announce: func(*batch) error { return nil },
		listen:   func(ctx context.Context, _ func()) { <-ctx.Done() },
		damaged:  sqliteDamaged,
		close:    func() { reader.Close(); writer.Close() },
	}
	if err := db.migrate(ctx); err != nil {
		db.close()
		return nil, fmt.Errorf("opening the database %s: %w", path, err)
	}
	return db, nil
}

func sqliteDamaged(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	const primary = 0xff // of an extended code
	return ok && (failure.Code()&primary == sqlite3.SQLITE_CORRUPT || failure.Code()&primary == sqlite3.SQLITE_NOTADB)
}
